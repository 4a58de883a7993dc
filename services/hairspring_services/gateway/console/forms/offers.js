// Suggestions for text boxes, as one <datalist> for each kind.

import { path } from "../core/api.js";
import { h, redraw, uniqueId } from "../core/dom.js";
import { isMapping } from "./slot.js";

const MOST_PATHS = 300;

/** The paths to the values in an event's data, the shallowest first. */
function pathsIn(data) {
  const found = [["", data]];
  for (const [start, value] of found) {
    if (found.length > MOST_PATHS) break;
    if (Array.isArray(value) && value.length) found.push([`${start || "$"}[*]`, value[0]]);
    for (const [key, member] of isMapping(value) ? Object.entries(value).slice(0, MOST_PATHS) : []) {
      const isPlain = /^[\p{L}_][\p{L}\d_-]*$/u.test(key);
      found.push([isPlain ? `${start}${start && "."}${key}` : `${start || "$"}[${JSON.stringify(key)}]`, member]);
    }
  }
  return found.filter(([start, value]) => start && !isMapping(value)).map(([start]) => start);
}

export function offers(page, form) {
  const element = h("div", { hidden: true });
  const lists = new Map();
  async function upstreamSteps() {
    const name = form.draft.trigger.activity?.trigger;
    const upstream = name && (await page.get(path`/triggers/${name}`));
    return upstream ? (await page.get(path`/workflows/${upstream.workflow}`)).steps.map(({ id }) => id) : [];
  }
  const sources = {
    zones: () => ["UTC", ...Intl.supportedValuesOf("timeZone")],
    paths: () => pathsIn(form.sample?.data),
    topics: async () => (await page.get("/events", { limit: 50 })).items.map(({ topic }) => topic),
    triggers: async (search) => (await page.get("/names/triggers", { search, limit: 50 })).names,
    steps: upstreamSteps,
  };

  /** Fetched when a box is entered. A suggestion that cannot be had is no reason to trouble the user. */
  async function update({ type, target }) {
    const kind = target.list?.dataset.kind;
    if (!kind || (type === "input" && kind !== "triggers")) return;
    const found = await Promise.resolve(sources[kind]?.(target.value) ?? form.names[kind] ?? []).catch(() => []);
    if (target.list) redraw(target.list, [...new Set(found)], (names) => names.map((value) => h("option", { value })));
  }
  for (const type of ["focusin", "input"]) addEventListener(type, update, { signal: page.signal });

  function idOf(kind) {
    if (!lists.has(kind)) lists.set(kind, element.appendChild(h("datalist", { id: uniqueId(), "data-kind": kind })));
    return lists.get(kind).id;
  }
  return { element, idOf };
}
