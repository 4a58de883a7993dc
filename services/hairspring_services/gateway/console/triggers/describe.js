// A trigger in a few words.

import { path } from "../core/api.js";
import { h } from "../core/dom.js";
import { listed } from "../forms/values.js";
import { badge } from "../ui/badge.js";
import { icon } from "../ui/icon.js";
import { none } from "../ui/layout.js";
import { countdown, relativeTime } from "../ui/time.js";

export const SOURCES = {
  manual: { label: "Manual", icon: "play" },
  event: { label: "Event", icon: "events" },
  schedule: { label: "Schedule", icon: "clock" },
  poll: { label: "Poll", icon: "retry" },
  queue: { label: "Queue", icon: "queue" },
  activity: { label: "Activity", icon: "workflow" },
};

export const link = (name) => path`#/triggers/${name}`;

export const sourceOf = ({ source }) => h("span.trigger-source", icon(SOURCES[source].icon), SOURCES[source].label);

export const workflowOf = ({ workflow }) =>
  h("a.clip", { href: path`#/workflows?open=${workflow}`, title: workflow }, workflow);

export function stateOf({ state, error, replaying }) {
  const trouble =
    error &&
    h(
      "span.bad.toned.trigger-trouble",
      { title: error, role: "img", "aria-label": `Error: ${error}` },
      icon("warning"),
    );
  const shown = replaying && state === "enabled" ? "replaying" : state;
  return h("span.trigger-source", badge(shown, shown === "completed" ? { tone: "busy" } : {}), trouble);
}

/** What it waits for: its schedule in words, its topics, its queue. */
export function firesOn({ source, schedule, definition: { event, poll, queue, activity } }) {
  if (source === "event") return h("code", listed(event.topic).join(", "));
  if (source === "queue") return ["Items in ", h("a", { href: path`#/queues/${queue.name}` }, queue.name)];
  if (source === "activity") return ["Runs of ", h("a", { href: link(activity.trigger) }, activity.trigger)];
  if (source === "manual") return h("span.muted", "By hand");
  if (source === "schedule") return schedule ?? none();
  const from = (poll.http ?? poll.sql).connection ?? poll.http.url.replace(/^https?:\/\/|\?.*/g, "");
  return `${from}, ${poll.every ? `every ${poll.every}` : "on a schedule"}`;
}

export const zoneOf = ({ definition: { schedule, poll } }, fallback) =>
  (schedule ?? poll?.schedule)?.timezone ?? fallback;

export const nextOf = (trigger, zone) => countdown(trigger.next_fire_at ?? trigger.next_poll_at, zoneOf(trigger, zone));

export function stopAfterOf({ definition: { stop_after: stop } }) {
  const how = stop?.how === "stop" ? "Stopped" : "Killed";
  return stop && h("span", { title: `${how} ${stop.duration} after it ${stop.from ?? "fired"}` }, stop.duration);
}

export function disableAtOf(trigger, zone) {
  if (!trigger.disable_at) return null;
  const timeZone = zoneOf(trigger, zone);
  const day = new Date(trigger.disable_at).toLocaleDateString("en-GB", { dateStyle: "medium", timeZone });
  return h("time", { datetime: trigger.disable_at, title: relativeTime(trigger.disable_at, timeZone).title }, day);
}
