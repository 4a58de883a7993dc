// One step of a run: what it gave, and each attempt.

import { h } from "../core/dom.js";
import { number } from "../core/format.js";
import { badge, tag } from "../ui/badge.js";
import { codeView, jsonView } from "../ui/code.js";
import { notice } from "../ui/states.js";
import { elapsed, relativeTime } from "../ui/time.js";
import { stepRecords } from "./records.js";

const MOST_ATTEMPTS = 50;

const attemptView = (attempt, stepError) =>
  h(
    "li.stack",
    h(
      "div.row",
      h("span", attempt.record === null ? `Attempt ${attempt.number}` : `Record ${attempt.record}, attempt ${attempt.number}`),
      badge(attempt.state),
      h("span.muted.small", relativeTime(attempt.started_at), " · ", elapsed(attempt.started_at, attempt.finished_at)),
    ),
    attempt.error && attempt.error !== stepError && h("p.toned.bad", attempt.error),
    attempt.log && codeView(attempt.log),
  );

export function stepView(page, step) {
  const attempts = step.attempts.slice(-MOST_ATTEMPTS).reverse();
  const cut = step.attempts.length > MOST_ATTEMPTS && `: the last ${MOST_ATTEMPTS} of ${number(step.attempts.length)}`;
  const nothing = { pending: "It has not started.", not_run: "The run ended before it.", running: "Its first attempt is in hand.", skipped: "It was skipped." };
  return [
    h("div.row", h("h2", step.id), tag(step.kind), step.in_finally && tag("finally"), badge(step.state)),
    step.error && notice(step.state === "failed" ? "bad" : "warn", step.error),
    stepRecords(page, step),
    step.output !== null && [h("h3", "Output"), jsonView(step.output)],
    attempts.length
      ? [h("h3", "Attempts and logs", cut), h("ol.runs-attempts", attempts.map((attempt) => attemptView(attempt, step.error)))]
      : h("p.muted", nothing[step.state]),
  ];
}
