// The form's layout. Options that no section claims are gathered in the last.

import { fill, h } from "../core/dom.js";
import { words } from "../core/format.js";
import { SOURCES } from "../triggers/describe.js";
import { signalInstructions } from "../triggers/signals.js";
import { tag } from "../ui/badge.js";
import { input } from "../ui/field.js";
import { icon } from "../ui/icon.js";
import { card } from "../ui/layout.js";
import { notice } from "../ui/states.js";
import { panelList } from "./collections.js";
import { conditionBuilder } from "./condition.js";
import { inputFields } from "./inputs.js";
import { except, fields, grid, group, labelled, oneOf, prose, together, way } from "./options.js";
import { Slot } from "./slot.js";
import { FOR_EVENTS, WINDOWS, sourceChoice } from "./sources.js";
import { listed } from "./values.js";
import { wordingOf } from "./wording.js";

function repeats(slot, shape) {
  const none = { label: "Each event", keys: [], draw: () => null };
  return [
    grid(fields(slot, shape, ["dedupe", "on_change", "version"])),
    h("h3", "Fire for"),
    oneOf(slot, "Fire for", [none, ...WINDOWS.map((key) => way(slot, shape, key, words(key)))]),
  ];
}

function constraints(slot, shape) {
  if (!Array.isArray(slot.at("constraints").value ?? [])) return grid(fields(slot, shape, ["constraints"]));
  const list = shape.member("constraints");
  const item = list.inside(list.list);
  const signal = (place, member) => {
    const address = h("div");
    slot.form.watch(address, () => {
      const known = slot.form.signals.find(({ name }) => name === place.value?.name);
      if (address.known !== (known ?? null))
        fill(address, known ? signalInstructions(known) : h("p.muted.small", "Its address is made when you save."));
      address.known = known ?? null;
    });
    return [prose(member.struct.description), grid(fields(place, member)), address];
  };
  const draw = (place) => [
    oneOf(place, "Kind of constraint", [
      way(place, item, "external", "Signal", { draw: signal }),
      way(place, item, "count", "Count"),
    ]),
    grid(fields(place, item, except(item, "external", "count"))),
  ];
  return panelList(slot.at("constraints"), wordingOf(["constraints"]), draw);
}

/** A mapping that is the whole of its section needs no title of its own. */
const alone = (key) => (slot, shape) =>
  together(slot.at(key), words(key), grid(fields(slot.at(key), shape.member(key))));

function retries(slot, shape) {
  return [alone("retry")(slot, shape), grid(fields(slot, shape, ["pause_after_failures"]))];
}

const FOLDED = [
  {
    title: "Repeats and grouping",
    about: "Duplicates, debounce, batches",
    keys: FOR_EVENTS.slice(1),
    draw: repeats,
    forEvents: true,
  },
  { title: "Target", about: "Where task steps run", keys: ["target"], draw: alone("target") },
  { title: "Calendar", about: "Working days and maintenance", keys: ["calendar", "off_days", "maintenance_buffer"] },
  { title: "Constraints", about: "What a run waits for", keys: ["constraints"], draw: constraints },
  {
    title: "Priority and timing",
    about: "Who goes first, and how late",
    keys: ["priority", "delay", "ttl", "max_queue_time", "urgent_at"],
  },
  { title: "Key and limits", about: "Concurrency and rates", keys: ["key", "concurrency", "rate_limit"] },
  { title: "Retries", about: "When a step fails", keys: ["retry", "pause_after_failures"], draw: retries },
  { title: "Stopping", about: "Deadlines and cancellation", keys: ["disable_at", "stop_after", "cancel_on"] },
  { title: "Records", about: "Audiences and their history", keys: ["once_per_record", "input_from"] },
];
const BASICS = ["workflow", "description", "labels"];

/** `inUse()` names what is set, for the summary. */
function folded(form, title, about, inUse, content) {
  const set = h("span.row");
  const update = () =>
    fill(
      set,
      inUse().map((key) => tag(key)),
    );
  form.watch(set, update);
  const summary = h("summary", icon("right"), h("h2", title), h("span.muted", about), update());
  return h("details.form-section", { open: inUse().length > 0 }, summary, h("div.stack", content));
}

function alerts(form) {
  const slot = new Slot(form).at("alert");
  const others = form.otherAlerts.length > 0 && h("p.muted.small", `Also watched by: ${form.otherAlerts.join(", ")}.`);
  const content =
    form.names.contacts || slot.isSet
      ? group(slot, form.alertShape, except(form.alertShape, "triggers"))
      : notice(
          "plain",
          "An alert goes to contacts, and none is defined. Add one under ",
          h("code", "contacts"),
          " in your definitions.",
        );
  return folded(form, "Alerts", "Who is told, and of what", () => listed(slot.value?.events), [content, others]);
}

export function sections(form, wantedSource) {
  const [root, shape] = [new Slot(form), form.triggerShape];
  const slot = root.at("trigger", {});
  const [condition, inputs, rest] = [h("div"), h("div"), h("div.card.flush")];
  const claimed = [BASICS, "when", "inputs", Object.keys(SOURCES), ...FOLDED.map(({ keys }) => keys)];
  const others = { title: "Other options", keys: except(shape, ...claimed) };

  function drawForSource() {
    const hasEvents = ["event", "poll", ...FOR_EVENTS].some((key) => slot.at(key).isSet);
    const about = h("p.muted.small", "Only events that pass these tests fire the trigger.");
    fill(
      condition,
      hasEvents && card("Condition", h("div.stack", about, conditionBuilder(slot.at("when"), "Condition", true))),
    );
    const wanted = [...FOLDED, others].filter(
      ({ keys, forEvents }) => shape.keys.includes(keys[0]) && (hasEvents || !forEvents),
    );
    const drawn = wanted.map(({ title, about, keys, draw }) => {
      const shown = keys.filter((key) => key !== "off_days" || slot.at("schedule").isSet || slot.at(key).isSet);
      const content = draw ? draw(slot, shape) : grid(fields(slot, shape, shown));
      return folded(form, title, about, () => keys.filter((key) => slot.at(key).isSet), content);
    });
    fill(rest, drawn, alerts(form));
  }

  let drawnFor;
  function drawInputs() {
    if (drawnFor !== (form.workflow ?? null)) fill(inputs, inputFields(slot.at("inputs"), form.workflow));
    drawnFor = form.workflow ?? null;
  }

  const oninput = (event) => root.at("name").set(event.target.value);
  const name = input({ value: form.draft.name, readonly: !form.isNew, oninput });
  const naming = labelled(
    root.at("name"),
    { label: "Name", required: form.isNew, hint: !form.isNew && "To rename it, make a copy." },
    name,
  );
  const basics = h("div.form-grid.form-basics", naming, fields(slot, shape, BASICS));
  const source = sourceChoice(slot, shape, wantedSource, drawForSource);
  drawForSource();
  drawInputs();
  form.watch(inputs, drawInputs);
  return h("div.form-sections", card(null, basics), card("Source", source), condition, card("Inputs", inputs), rest);
}
