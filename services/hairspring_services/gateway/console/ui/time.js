// Instants that keep themselves up to date, with the exact time on hover.

import { h } from "../core/dom.js";
import { duration, exact, span } from "../core/format.js";
import { none } from "./layout.js";

const WORDING = {
  relative(ms) {
    if (Math.abs(ms) < 2000) return "just now";
    return ms > 0 ? `${span(ms / 1000, 1)} ago` : `in ${span(-ms / 1000, 1)}`;
  },
  countdown: (ms) => (ms >= 0 ? "due" : `in ${span(Math.ceil(-ms / 1000))}`),
  elapsed: (ms) => (ms < 1000 ? duration(ms) : span(ms / 1000)),
};

function update(element) {
  const text = WORDING[element.dataset.wording](Date.now() - Date.parse(element.dateTime));
  if (element.textContent !== text) element.textContent = text;
  return element;
}

function live(wording, instant, zone = "UTC") {
  if (!instant) return none();
  const title = [...new Set([exact(instant), exact(instant, zone)])].join("\n");
  return update(h("time", { datetime: instant, title, "data-wording": wording }));
}

/** "5m ago". Hovering gives the time in the browser's zone and in `zone`. */
export const relativeTime = (instant, zone) => live("relative", instant, zone);

/** "in 4m 10s" */
export const countdown = (instant, zone) => live("countdown", instant, zone);

/** From `start` to `end`, or until now if there is no end yet. */
export const elapsed = (start, end) => (start && end ? duration(Date.parse(end) - Date.parse(start)) : live("elapsed", start));

setInterval(() => document.hidden || document.querySelectorAll("time[data-wording]").forEach(update), 1000);
