// Tables: a plain one, and a live one with paging and selection.

import { h, redraw } from "../core/dom.js";
import { number } from "../core/format.js";
import { button } from "./button.js";
import { select } from "./field.js";
import { empty as emptyState, failure } from "./states.js";

// A column is {title, cell(item), class}. Classes: "number", "wide-only" (hidden when narrow), "fill" (takes the
// spare width, and is cut short) and "actions".
const headCells = (columns) => columns.map((column) => h("th", { scope: "col", class: column.class }, column.title));
const cells = (columns, item) => columns.map((column) => h("td", { class: column.class }, [column.cell(item)]));

export const plainTable = (label, columns, items) =>
  h(
    "div.scroll",
    h("table", { "aria-label": label }, h("thead", h("tr", headCells(columns))), h("tbody", items.map((item) => h("tr", cells(columns, item))))),
  );

/**
 * `load({limit, cursor})` gives the API's {items, next}, and `key(item)` names a row. `empty()` stands in for no rows.
 * With `bulk(items)`, which gives the buttons for the selected items, rows can be selected.
 * Gives {element, refresh(), restart(), clearSelection()}: poll `refresh`, and call `restart` when a filter changes.
 */
export function table({ label, columns, key, load, bulk, empty = () => emptyState("Nothing here"), size = 50 }) {
  const selected = new Set();
  let [items, cursors, next, rows, latest, turns] = [[], [], null, new Map(), 0, 0];

  const all = h("input", { type: "checkbox", "aria-label": "Select all on this page", onchange: () => pick(items, all.checked) });
  const body = h("tbody");
  const head = h("thead", h("tr", bulk && h("th.pick", all), headCells(columns)));
  const grid = h("div.scroll", { hidden: true }, h("table", { "aria-label": label }, head, body));
  const standIn = h("div");
  const bulkBar = h("div.bulk", { role: "group", "aria-label": "Actions on the selection", hidden: true });
  const range = h("span.muted");
  const turning = { iconOnly: true, small: true };
  const back = button("Previous page", () => turn(cursors.slice(0, -1)), { icon: "left", ...turning });
  const forward = button("Next page", () => turn([...cursors, next]), { icon: "right", ...turning });
  const sizes = [...new Set([25, 50, 100, 250, size])].sort((a, b) => a - b).map((count) => [count, `${count} a page`]);
  const resize = (event) => ((size = Number(event.target.value)), restart());
  const sizer = select(sizes, { "aria-label": "Page size", value: size, onchange: resize });
  const pager = h("div.pager", { hidden: true }, range, sizer, back, forward);
  const element = h("div.card.flush.listing", grid, standIn, bulkBar, pager);

  function pick(some, on) {
    for (const item of some) selected[on ? "add" : "delete"](key(item));
    drawSelection();
  }

  function drawSelection() {
    if (!bulk) return;
    for (const [name, row] of rows) row.querySelector(".pick input").checked = selected.has(name);
    const chosen = items.filter((item) => selected.has(key(item)));
    all.checked = chosen.length > 0 && chosen.length === items.length;
    all.indeterminate = chosen.length > 0 && !all.checked;
    bulkBar.hidden = !chosen.length;
    const clear = () => (all.focus(), clearSelection());
    redraw(bulkBar, chosen, () => chosen.length > 0 && [h("strong", `${number(chosen.length)} selected`), bulk(chosen), button("Clear", clear, { kind: "quiet" })]);
  }

  function drawRow(item) {
    const box = bulk && h("input", { type: "checkbox", "aria-label": `Select ${key(item)}`, onchange: () => pick([item], box.checked) });
    return [bulk && h("td.pick", box), cells(columns, item)];
  }

  // Rows that stay are not moved or rebuilt, so a click, the focus and selected text all survive a refresh.
  function draw() {
    const old = rows;
    rows = new Map(items.map((item) => [key(item), redraw(old.get(key(item)) ?? h("tr"), item, drawRow)]));
    for (const [name, row] of old) {
      if (rows.has(name)) continue;
      row.remove();
      selected.delete(name);
    }
    [...rows.values()].forEach((row, index) => body.children[index] === row || body.insertBefore(row, body.children[index] ?? null));
    grid.hidden = !items.length;
    redraw(standIn, items.length ? null : turns, () => !items.length && empty());
    pager.hidden = !next && !cursors.length && items.length <= 25;
    const first = cursors.length * size;
    range.textContent = items.length ? `${number(first + 1)}–${number(first + items.length)}` : "";
    back.disabled = !cursors.length;
    forward.disabled = !next;
    drawSelection();
  }

  async function refresh() {
    const mine = ++latest;
    const found = await load({ limit: size, cursor: cursors.at(-1) });
    if (mine !== latest) return;
    next = found.next;
    // While rows are selected, new ones must not push them off the page.
    const fresh = new Map(found.items.map((item) => [key(item), item]));
    items = selected.size ? items.map((item) => fresh.get(key(item)) ?? item) : found.items;
    draw();
  }

  async function turn(to) {
    cursors = to;
    selected.clear();
    turns++;
    try {
      await refresh();
    } catch (error) {
      if (error.name === "AbortError") return;
      [items, next] = [[], null];
      draw();
      redraw(standIn, error.message, () => failure(error, restart));
    }
  }

  const restart = () => turn([]);
  const clearSelection = () => pick(items, false);
  return { element, refresh, restart, clearSelection };
}
