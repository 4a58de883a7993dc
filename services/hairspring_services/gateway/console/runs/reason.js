import { h } from "../core/dom.js";
import { countdown } from "../ui/time.js";
import { exact } from "../core/format.js";

const INSTANT = /(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z)/;

/** Why a run waits or ended, with each instant in it made readable. */
export function reason(text) {
  const ahead = (instant) => Date.parse(instant) > Date.now() && h("span.muted", " (", countdown(instant), ")");
  return text.split(INSTANT).map((part, index) => (index % 2 && Date.parse(part) ? [exact(part), ahead(part)] : part));
}
