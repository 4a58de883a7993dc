// The answers to "why", for any page: link with `whyLink(kind, subject)`, or embed with `whyView(page, kind, subject)`.

import { path, queryString } from "../core/api.js";
import { fill, h, redraw } from "../core/dom.js";
import { exact, number, plural, words } from "../core/format.js";
import { loadStyles } from "../core/router.js";
import { reason as prose } from "../runs/reason.js";
import { badge, tag } from "../ui/badge.js";
import { jsonLine, jsonView } from "../ui/code.js";
import { icon } from "../ui/icon.js";
import { facts } from "../ui/layout.js";
import { notice } from "../ui/states.js";
import { plainTable } from "../ui/table.js";
import { countdown, relativeTime } from "../ui/time.js";
import { askWhy } from "./search.js";

await loadStyles(new URL("answers.css", import.meta.url));

const TONES = { cancelled: "warn", awaited: "busy", pending: "busy" };
const LABELS = { unmatched: "No match", too_early: "Not listening yet" };
const SEEN_AT_A_GLANCE = 4;

export const whyHref = (kind, subject, query) => path`#/why/${subject}` + queryString({ kind, ...query });
export const whyLink = (kind, subject, label = "Why?") => h("a", { href: whyHref(kind, subject) }, label);

const outcomeBadge = (outcome, count) => {
  const label = LABELS[outcome] ?? words(outcome);
  return badge(outcome, { tone: TONES[outcome], label: count ? `${number(count)} ${label.toLowerCase()}` : label });
};
const triggerLink = (name) => h("a", { href: path`#/triggers/${name}` }, name);
const runLink = (id) => h("a", { href: path`#/runs/${id}` }, h("code", id));
const part = (title, ...content) => h("section.answer-part", h("h3", title), content);
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

const runLine = (run) =>
  h(
    "li",
    runLink(run.id),
    badge(run.state),
    h("span.muted", relativeTime(run.created_at)),
    run.reason && h("span.run-reason", prose(capital(run.reason))),
    h("a.run-why", { href: whyHref("run", run.id), "aria-label": `Why? Run ${run.id}` }, "Why?"),
  );
const runList = (label, runs) => h("ul.run-lines", { "aria-label": label }, runs.map(runLine));
const runsPart = (title, runs) => runs.length > 0 && part(title, runList(title, runs));

function mark({ passed, excused }) {
  const [tone, label] = passed ? ["toned.good", "Passed"] : excused ? ["muted", "Not needed: an alternative passed"] : ["toned.bad", "Failed"];
  return h(`span.mark.${tone}`, { role: "img", "aria-label": label, title: label }, icon(passed ? "check" : "close"));
}
const TEST_COLUMNS = [
  { title: "Path", cell: (test) => [mark(test), h("code", test.path)] },
  { title: "Test", cell: (test) => jsonLine(test.test) },
  { title: "Found", class: "fill", cell: (test) => (test.found === null ? h("span.muted", "nothing, or null") : jsonLine(test.found)) },
];

function verdictView(verdict) {
  const { trigger, tests, runs, outcome } = verdict;
  const asides = [
    verdict.key !== null && h("span", "Key ", h("code", verdict.key)),
    verdict.until && h("span", "Due ", countdown(verdict.until)),
    verdict.changed_since && h("span", "The trigger has changed since. This is how it stood then."),
  ].filter(Boolean);
  return h(
    "div.verdict",
    h("div.row", outcomeBadge(outcome), h("strong", triggerLink(trigger)), verdict.through !== "source" && tag(verdict.through)),
    !(outcome === "fired" && runs.length === 1) && h("p", prose(`${capital(verdict.detail)}.`)),
    tests.length > 0 && plainTable(`Tests of ${trigger}`, TEST_COLUMNS, tests),
    runs.length > 0 && runList(`Runs of ${trigger}`, runs),
    asides.length > 0 && h("p.row.small.muted", asides),
  );
}

export const bytes = (size) => (size < 1024 ? `${size} B` : size < 2 ** 20 ? `${Math.round(size / 1024)} KiB` : `${(size / 2 ** 20).toFixed(1)} MiB`);

function eventContent(event) {
  return h(
    "div.stack",
    h(
      "dl.answer-lines",
      [
        ["Topic", h("code", event.topic)],
        ["Arrived", h("span", { title: event.arrived_at }, exact(event.arrived_at))],
        ["Size", bytes(event.size)],
        ["Webhook", event.webhook],
        ["Stream", event.stream],
      ].map(([label, value]) => value && [h("dt.muted", label), h("dd", value)]),
    ),
    event.has_data ? jsonView(event.data) : h("p.muted", "Its data is too large to show, or was not retained."),
    Object.keys(event.headers).length > 0 && h("details", h("summary.muted", "Headers"), jsonView(event.headers)),
  );
}

export function eventAnswer(answer) {
  const { event, verdicts, near_topics: near } = answer;
  const total = Object.values(answer.outcomes).reduce((sum, count) => sum + count, 0);
  const topics = near.map((topic, index) => [index > 0 && ", ", h("code", topic)]);
  const more = h("a", { href: whyHref("event", event.id, { cursor: event.cursor, limit: 200 }) }, "See more, or one by name");
  const decisions = h(
    "div.stack",
    h("p.answer-summary", prose(answer.summary)),
    near.length > 0 && notice("warn", "Triggers listen to topics like it: ", topics),
    total > SEEN_AT_A_GLANCE && h("div.row", Object.entries(answer.outcomes).map((pair) => outcomeBadge(...pair))),
    verdicts.length > 0 && h("div.verdicts", verdicts.map(verdictView)),
    total > verdicts.length && h("p.muted", `And ${number(total - verdicts.length)} more that got no further. `, verdicts.length < 200 && more),
  );
  return h("div.answer", h("div.answer-columns", decisions, eventContent(event)));
}

export function runAnswer(answer) {
  const steps = (list) => list.length > 0 && list.map((step) => h("div", h("code", step.step), ` (${step.kind})`, step.error && `: ${step.error}`));
  const { event_id: eventId } = answer.run;
  return h(
    "div.answer.stack",
    h("p.answer-summary", prose(answer.summary)),
    facts([
      ["State", badge(answer.run.state)],
      ["Trigger", triggerLink(answer.trigger)],
      ["Waits until", answer.until && countdown(answer.until)],
      ["Expires unless started", answer.expires_at && countdown(answer.expires_at)],
      ["Is stopped", answer.stops_at && countdown(answer.stops_at)],
      ["Waiting at", steps(answer.waiting_steps)],
      ["Failed at", steps(answer.failed_steps)],
    ]),
    h("p.muted", "Caused by ", prose(answer.cause), ". ", answer.topic && eventId && h("a", { href: whyHref("event", eventId, { topic: answer.topic }) }, "Explain that event")),
    runsPart("Ahead of it", answer.ahead),
  );
}

const DROP_COLUMNS = [
  { title: "Event", cell: (drop) => h("a.clip", { href: whyHref("event", drop.event_id) }, drop.event_id) },
  { title: "Reason", cell: (drop) => badge(drop.reason) },
  { title: "Dropped", class: "wide-only", cell: (drop) => relativeTime(drop.dropped_at) },
  { title: "Detail", class: "prose", cell: (drop) => prose(drop.detail ?? "") },
];
const INCIDENT_COLUMNS = [
  { title: "Kind", cell: (incident) => badge(incident.kind, { tone: "bad" }) },
  { title: "Raised", cell: (incident) => relativeTime(incident.raised_at) },
  { title: "Detail", class: "prose", cell: (incident) => prose(incident.detail) },
];

export function triggerAnswer(answer) {
  const { trigger, latest_event: latest, drops, incidents } = answer;
  const counts = Object.entries(trigger.runs).filter(([, count]) => count);
  const older = answer.failed_runs.filter(({ id }) => !answer.recent_runs.some((run) => run.id === id));
  return h(
    "div.answer.stack",
    h("p.answer-summary", prose(answer.summary)),
    answer.notes.map((note) => notice("warn", prose(note))),
    facts([
      ["State", badge(trigger.state)],
      ["Schedule", trigger.schedule],
      ["Next firing", trigger.next_fire_at && countdown(trigger.next_fire_at)],
      ["Last polled", trigger.last_polled_at && relativeTime(trigger.last_polled_at)],
      ["Runs", counts.map(([state, count]) => `${number(count)} ${state}`).join(", ") || "None yet"],
      ["Open windows", answer.open_windows > 0 && plural(answer.open_windows, "key")],
      ["Next window", answer.next_window_at && countdown(answer.next_window_at)],
    ]),
    latest &&
      part(
        ["The latest event on its topics: ", h("a", { href: whyHref("event", latest.event.id, { cursor: latest.event.cursor }) }, latest.event.id), ", ", relativeTime(latest.event.arrived_at)],
        latest.verdicts.length ? h("div.verdicts", latest.verdicts.map(verdictView)) : h("p", latest.summary),
      ),
    runsPart("Recent firings", answer.recent_runs),
    runsPart("Earlier failures", older),
    drops.length > 0 && part("Recent drops", plainTable("Recent drops", DROP_COLUMNS, drops)),
    incidents.length > 0 && part("Incidents", plainTable("Incidents", INCIDENT_COLUMNS, incidents)),
  );
}

export const ANSWERS = { trigger: triggerAnswer, run: runAnswer, event: eventAnswer };

/** An element that loads the answer about a "trigger", "run" or "event". Its `refresh()` can be polled. */
export function whyView(page, kind, subject, query) {
  const box = h("div", h("p.muted", "Looking…"));
  async function refresh() {
    const answer = (await askWhy(page, { subject, kind, ...query }, box))[kind];
    redraw(box, answer, () => (answer ? ANSWERS[kind](answer) : h("p.muted", `This ${kind} is no longer kept.`)));
    return answer;
  }
  refresh().catch((error) => page.signal.aborted || fill(box, notice("bad", error.message)));
  return Object.assign(box, { refresh });
}
