import { h } from "../core/dom.js";
import { words } from "../core/format.js";

const TONES = {
  good: "succeeded enabled completed done ready idle delivered passed fired matched",
  busy: "running busy claimed replaying in_progress stopping",
  warn: "waiting paused held retrying blocked",
  bad: "failed killed error expired lost down timed_out",
};
const toneByState = new Map(Object.entries(TONES).flatMap(([tone, states]) => states.split(" ").map((s) => [s, tone])));

/** "good", "busy", "warn", "bad" or "plain". As a class, each sets the colours --tone and --tone-soft. */
export const toneOf = (state) => toneByState.get(state) ?? "plain";

export const badge = (state, { tone = toneOf(state), label = words(state) } = {}) => h(`span.badge.${tone}`, label);

/** A small label that is not a state. */
export const tag = (text) => h("span.tag", text);
