// What a trigger did lately: its runs, the events that it dropped, and the signals that it was sent.

import { path } from "../core/api.js";
import { h } from "../core/dom.js";
import { plural, words } from "../core/format.js";
import { reason as prose } from "../runs/reason.js";
import { badge, tag } from "../ui/badge.js";
import { card, none } from "../ui/layout.js";
import { empty } from "../ui/states.js";
import { plainTable } from "../ui/table.js";
import { elapsed, relativeTime } from "../ui/time.js";
import { signalInstructions } from "./signals.js";

export const RECENT = 10;

const said = (text, shown = String) => (text ? h("span.muted", { title: text }, shown(text)) : none());

const RUNS = [
  {
    title: "Run",
    cell: ({ id, mode }) => [h("a.mono", { href: path`#/runs/${id}` }, id), mode === "test" && [" ", tag("test")]],
  },
  { title: "State", cell: ({ state }) => badge(state) },
  { title: "Reason or key", class: "fill wide-only", cell: ({ reason, key }) => (reason ? said(reason, prose) : said(key)) },
  { title: "Fired", cell: (run) => relativeTime(run.created_at) },
  { title: "Duration", class: "number wide-only", cell: (run) => elapsed(run.started_at, run.finished_at) },
];

const DROPS = [
  { title: "Event", cell: ({ event_id: id }) => h("a.clip.mono", { href: path`#/why/${id}?kind=event`, title: id }, id) },
  { title: "Reason", cell: ({ reason }) => words(reason) },
  { title: "Detail", class: "fill wide-only", cell: ({ detail }) => said(detail, prose) },
  { title: "Dropped", cell: (drop) => relativeTime(drop.dropped_at) },
];

export function runsCard(name, runs) {
  const actions = [
    h("a", { href: path`#/why/${name}?kind=trigger` }, "Why did it fire, or not?"),
    h("a", { href: path`#/runs?trigger=${name}` }, "All runs"),
  ];
  const content = runs.length ? plainTable("Recent runs", RUNS, runs) : empty("No runs yet");
  return card("Recent runs", content, { actions: h("div.row.trigger-links", actions), flush: true });
}

export function dropsCard({ source }, drops) {
  if (drops.length) return card("Dropped events", plainTable("Dropped events", DROPS, drops), { flush: true });
  return (
    ["event", "poll"].includes(source) && card("Dropped events", h("p.muted", "No matching event has been dropped."))
  );
}

function constraint(one) {
  const signals = [
    one.last_signal_at ? ["Last signal ", relativeTime(one.last_signal_at), ". "] : "No signal yet. ",
    one.kept > 0 && `${plural(one.kept, "signal")} kept for a run to come.`,
  ];
  const about = h(
    "div",
    h("p", h("strong", `Waits for ${one.description}`)),
    one.kind === "external" && h("p.muted", signals),
  );
  return h("div.stack", about, one.guid && signalInstructions(one));
}

export const constraintsCard = (constraints) =>
  constraints.length > 0 && card("Constraints", h("div.stack.trigger-constraints", constraints.map(constraint)));
