// What fires the trigger.

import { SOURCES } from "../triggers/describe.js";
import { except, fields, grid, more, oneOf, option, prose, way } from "./options.js";
import { scheduleBuilder } from "./schedule.js";

export const WINDOWS = ["debounce", "batch", "threshold", "join", "silence"];
/** The options that only events can meet. They are put aside with their source. */
export const FOR_EVENTS = ["when", "version", "on_change", "dedupe", ...WINDOWS];

function request(slot, shape) {
  const usual = ["url", "connection", "items", "next"];
  return [
    grid(fields(slot, shape, usual)),
    more("Method, headers, body and paging", slot, shape, except(shape, usual)),
  ];
}

function poll(slot, shape) {
  const plain = (place, member) => grid(fields(place, member));
  const fetching = [
    way(slot, shape, "http", "From an API", { draw: request }),
    way(slot, shape, "sql", "From a database", { draw: plain }),
  ];
  const pacing = [
    way(slot, shape, "every", "At an interval"),
    way(slot, shape, "schedule", "On a schedule", { draw: scheduleBuilder }),
  ];
  return [
    prose(shape.struct.description),
    oneOf(slot, "Fetch", fetching),
    grid(fields(slot, shape, ["id"])),
    oneOf(slot, "Pace", pacing),
    more("Cursor, repeats and timeout", slot, shape, except(shape, "id", "http", "sql", "every", "schedule")),
  ];
}

export function sourceChoice(slot, shape, wanted, onChoose) {
  const backedUp = () => option(slot.at("event"), shape.member("event"));
  const details = {
    event: { keys: FOR_EVENTS, draw: (place, member) => grid(fields(place, member)) },
    schedule: { keys: ["off_days"], draw: scheduleBuilder },
    poll: { keys: ["event", ...FOR_EVENTS], draw: (place, member) => [poll(place, member), backedUp()] },
  };
  const ways = Object.entries(SOURCES).map(([key, { label }]) => way(slot, shape, key, label, details[key]));
  const find = (key) => ways.find(({ keys }) => keys[0] === key);
  return oneOf(slot, "Source", ways, {
    first: slot.at("poll").isSet && find("poll"),
    fallback: find(wanted) ?? find("schedule"),
    onChoose,
  });
}
