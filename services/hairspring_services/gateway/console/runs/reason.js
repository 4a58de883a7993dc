import { h } from "../core/dom.js";
import { countdown } from "../ui/time.js";
import { exact } from "../core/format.js";

const MARKED = /(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z|(?<=\brun )\d{16}\b|(?<=\b[Ii]ts )when(?= does not))/;

function marked(part) {
  if (part === "when") return h("code", part);
  if (!part.includes("T")) return h("a", { href: `#/runs/${part}` }, part);
  if (!Date.parse(part)) return part;
  return [h("time", { title: part }, exact(part)), Date.parse(part) > Date.now() && h("span.muted", " (", countdown(part), ")")];
}

/** A sentence of the gateway's, with its instants in the reader's zone, and links to the runs that it names. */
export const reason = (text) => text.split(MARKED).map((part, index) => (index % 2 ? marked(part) : part));
