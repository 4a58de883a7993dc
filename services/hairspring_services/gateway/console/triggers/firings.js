// A schedule in words, and its next firings.

import { h } from "../core/dom.js";
import { exact } from "../core/format.js";
import { countdown } from "../ui/time.js";

export function firingList({ words, timezone, firings }) {
  const rows = firings.map((at) => h("li", h("span", exact(at, timezone)), h("span.muted", countdown(at, timezone))));
  const list = rows.length
    ? h("ol.trigger-firings", { "aria-label": "Next firings" }, rows)
    : h("p.muted", "No firing is left.");
  return h("div.stack", words && h("p", h("strong", words)), list);
}
