// Paste definitions, and see what they would have fired beside the applied ones.

import { path, request } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { exact, number, plural, words } from "../core/format.js";
import { badge } from "../ui/badge.js";
import { button } from "../ui/button.js";
import { field, input, textarea } from "../ui/field.js";
import { card, heading, none } from "../ui/layout.js";
import { empty, notice } from "../ui/states.js";
import { plainTable } from "../ui/table.js";
import { whyHref } from "./answers.js";

const EXAMPLE = `triggers:
  big-orders:
    workflow: ship
    event: {topic: orders.created}
    when: {total: {gt: 1000}}`;
const DIFFERENCES = {
  gained: ["Would also fire for", "good"],
  lost: ["Would not fire for", "bad"],
  altered: ["Other key or inputs for", "warn"],
};
const CHANGE_TONES = { created: "good", updated: "busy", deleted: "bad" };
let draft = ""; // it outlasts a look at another page

const upcoming = (schedule) => schedule?.firings ?? [];
const moves = (plan) => String(upcoming(plan.applied_schedule)) !== String(upcoming(plan.edited_schedule));
const differences = (plan) => Object.entries(DIFFERENCES).filter(([name]) => plan[name]?.count);
const firings = (side) => (side ? number(side.firings) : none());

function differenceBadges(plan) {
  const badges = differences(plan).map(([name, [, tone]]) => badge(name, { tone, label: `${number(plan[name].count)} ${name}` }));
  if (moves(plan)) badges.push(badge("moves", { tone: "warn", label: "Schedule moves" }));
  return badges.length ? h("div.row", badges) : h("span.muted", plan.edited || plan.edited_schedule ? "None" : "Not compared");
}

const COLUMNS = [
  { title: "Trigger", cell: (plan) => (plan.state ? h("a.clip", { href: path`#/triggers/${plan.name}` }, plan.name) : h("span.clip", plan.name)) },
  { title: "Change", class: "wide-only", cell: (plan) => badge(plan.change, { tone: CHANGE_TONES[plan.change] }) },
  { title: "Real runs", class: "number wide-only", cell: (plan) => (plan.runs === null ? none() : number(plan.runs)) },
  { title: "Applied", class: "number", cell: (plan) => firings(plan.applied) },
  { title: "Edited", class: "number", cell: (plan) => firings(plan.edited) },
  { title: "Difference", class: "plan-difference", cell: differenceBadges },
];

function examples({ count, examples }) {
  const link = ({ event_id: id, topic }) => h("a", { href: whyHref("event", id, { topic }) }, h("code", id));
  return h("div.row", examples.map(link), count > examples.length && h("span.muted", `and ${number(count - examples.length)} more`));
}

function otherEvents(side) {
  const counts = Object.entries({ ...side?.dropped, cancelling: side?.cancellations, "still held": side?.held });
  return counts.filter(([, count]) => count).map(([what, count]) => `${number(count)} ${what.replace("_", " ")}`).join(", ");
}

function schedules(plan) {
  const column = (side, other) => {
    const schedule = plan[`${side}_schedule`];
    const item = (at) => h(upcoming(plan[`${other}_schedule`]).includes(at) ? "li.muted" : "li", exact(at));
    return h("div.answer-part", h("h3", words(side)), h("strong", schedule?.in_words ?? "No schedule"), h("ol.plan-instants", upcoming(schedule).map(item)));
  };
  return h("div.plan-pair", column("applied", "edited"), column("edited", "applied"));
}

function details(plan) {
  const lines = [
    ...differences(plan).map(([name, [label]]) => [label, examples(plan[name])]),
    ["Applied, no run for", otherEvents(plan.applied)],
    ["Edited, no run for", otherEvents(plan.edited)],
  ].filter(([, value]) => value);
  const content = [
    plan.edited?.failures > 0 && notice("bad", `${plural(plan.edited.failures, "run")} would fail at once, as in: ${plan.edited.error}`),
    ["disabled", "paused"].includes(plan.state) && notice("plain", `It is ${plan.state}, and stays so. Both sides are shown as if it were enabled.`),
    lines.length > 0 && h("dl.answer-lines", lines.map(([label, value]) => [h("dt.muted", label), h("dd", value)])),
    moves(plan) && schedules(plan),
  ].filter(Boolean);
  const matters = plan.change !== "unchanged" || differences(plan).length > 0;
  return matters && content.length > 0 && card(plan.name, h("div.answer.stack", content));
}

function comparison(plan) {
  if (!plan.compared) return card(null, empty("No trigger is concerned", "These definitions name no trigger, and change nothing that one refers to."));
  const summary = `${number(plan.differing)} of ${plural(plan.compared, "trigger")} would fire differently`;
  const rest = plan.compared - plan.triggers.length;
  const period = `Firings over ${plural(plan.events, "event")} since ${exact(plan.since)}.${rest ? ` ${number(rest)} more triggers are not listed.` : ""}`;
  return [
    plan.notes.map((note) => notice(plan.is_complete ? "plain" : "warn", note)),
    card(summary, [plainTable("Comparison", COLUMNS, plan.triggers), h("div.pager", h("span.muted", period))], { flush: true }),
    plan.triggers.map(details),
  ];
}

const faultList = (errors) =>
  notice("bad", errors.slice(0, 20).map(({ line, path: at, message }) => h("div", line && `Line ${line}: `, at.length > 0 && [h("code", at.join(".")), " "], message)));

export default function (page) {
  const remember = (event) => (draft = event.target.value);
  const text = field("Definitions, as YAML or JSON", textarea({ rows: 12, class: "plan-text", value: draft, placeholder: EXAMPLE, oninput: remember }), {
    hint: "Paste only what you would change. It may refer to what is applied.",
  });
  const since = field("Events since", input({ value: page.query.since ?? "24h", size: 18 }));
  const result = h("div.stack", { "aria-live": "polite" });

  async function compare() {
    text.setError(null);
    since.setError(null);
    if (!draft.trim()) return text.setError("Paste some definitions first.");
    page.setQuery({ since: since.control.value.trim() });
    fill(result, h("div.searching", h("progress", { "aria-label": "Comparing" }), h("span.muted", "Reading the retained events…")));
    // YAML would read JSON too, but slowly.
    const headers = { "Content-Type": /^\s*\{\s*"/.test(draft) ? "application/json" : "application/yaml" };
    try {
      const query = { since: page.query.since };
      fill(result, comparison(await request("POST", "/plan", { query, text: draft, headers, signal: page.signal })));
    } catch (error) {
      fill(result, error.errors?.length > 0 && faultList(error.errors));
      if (error.errors?.length) text.setError(`${plural(error.errors.length, "fault")} to mend.`);
      else if (error.status === 400) (error.message.startsWith("since") ? since : text).setError(error.message);
      else if (error.status === undefined) throw error;
      else fill(result, notice("bad", error.message));
    }
  }

  const submit = button("Compare", compare, { kind: "primary" });
  function onkeydown(event) {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey || event.target === since.control)) submit.click();
  }
  page.show(
    heading("Plan", { about: "What edited definitions would have fired on retained events, and how schedules move. It changes nothing." }),
    card(null, h("div.stack", { onkeydown }, text, h("div.plan-controls", since, submit))),
    result,
  );
}
