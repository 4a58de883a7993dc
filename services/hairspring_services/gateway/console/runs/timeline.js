// A run's steps and attempts against time.

import { h } from "../core/dom.js";
import { duration } from "../core/format.js";
import { toneOf } from "../ui/badge.js";
import { stateIcon } from "./graph.js";

const MOST_BARS = 200;

function spansOf(step, lastChange, end) {
  const spans = step.attempts.slice(-MOST_BARS).map((attempt) => ({
    state: attempt.state,
    from: Date.parse(attempt.started_at),
    to: attempt.finished_at ? Date.parse(attempt.finished_at) : end,
  }));
  // An attempt is recorded when it ends or waits, so one in hand is drawn from the last thing that was.
  return step.state === "running" ? [...spans, { state: "running", from: lastChange(step), to: end }] : spans;
}

export function timeline(run, now, chosen, choose) {
  const [created, started] = [run.created_at, run.started_at].map(Date.parse);
  const end = Math.max(created + 1, run.finished_at ? Date.parse(run.finished_at) : now);
  const lastEnd = new Map(run.steps.map((step) => [step.id, Date.parse(step.attempts.at(-1)?.finished_at) || 0]));
  const lastChange = (step) =>
    Math.max(started || created, ...(step.in_finally ? lastEnd.values() : [step.id, ...step.needs].map((id) => lastEnd.get(id))));
  // A retry starts the run afresh, and its earlier attempts stay.
  const firstStart = Math.min(started || end, ...run.steps.map((step) => Date.parse(step.attempts[0]?.started_at) || end));
  const share = (instant) => Math.min(1, Math.max(0, (instant - created) / (end - created)));

  function cells(name, mark, spans) {
    const bars = spans.map(({ state, from, to }) =>
      h(`i.${toneOf(state)}`, { title: `${state}, ${duration(to - from)}`, style: { "--from": share(from), "--to": share(to) } }),
    );
    const total = spans.length > 0 && duration(Math.max(...spans.map((span) => span.to)) - spans[0].from);
    return [h("span.runs-name", mark, h("span.clip", name)), h("span.runs-track", bars), h("span.muted.small", total)];
  }
  const row = (step) =>
    h(
      "button",
      { type: "button", "aria-pressed": step.id === chosen, onclick: () => choose(step.id) },
      cells(step.id, stateIcon(step.state), spansOf(step, lastChange, end)),
    );
  const marks = [0, 0.5, 1].map((part) => h("span", part ? duration(part * (end - created)) : "0"));
  return h(
    "div.runs-timeline",
    h("div", { "aria-hidden": true }, h("span"), h("span.runs-scale.muted.small", marks)),
    h("div.muted", cells("Pending", null, [{ state: "pending", from: created, to: firstStart }])),
    run.steps.map(row),
  );
}
