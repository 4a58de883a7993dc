// Lists and mappings whose length the user decides.

import { fill, h } from "../core/dom.js";
import { button } from "../ui/button.js";
import { input } from "../ui/field.js";
import { chips, control, unfinished } from "./controls.js";
import { withErrors } from "./marks.js";
import { listed } from "./values.js";
import { keywordLabel } from "./wording.js";

export const addButton = (label, action) => button(label, action, { kind: "quiet", icon: "plus", small: true });
export const removeButton = (label, action) => button(label, action, { kind: "quiet", icon: "close", iconOnly: true });

function fieldset(slot, wording, content, wide) {
  const legend = h("legend", wording.label, wording.required && h("span.form-required"));
  const element = h("fieldset.field.form-set", { class: wide && "form-wide" }, legend, content);
  withErrors(element, slot.path, () => element.querySelector("input[type=text], input[type=time], select"));
  element.append(...(wording.hint ? [h("p.muted.small", wording.hint)] : []));
  return Object.assign(element, { fault: () => unfinished(element) });
}

/** One value stands bare where the language allows that. */
const packed = (shape, values) =>
  !values.length ? undefined : values.length === 1 && shape.scalars.length ? values[0] : values;

export function severalOf(slot, shape, wording, known) {
  const chosen = listed(slot.value ?? shape.default);
  const options = [...new Set([...known, ...chosen])].map((one) => [
    one,
    wording.names ? one : keywordLabel(wording, String(one)),
  ]);
  return fieldset(
    slot,
    wording,
    chips(options, chosen, (values) => slot.set(packed(shape, values))),
    true,
  );
}

/** Rows that can be added and removed. `draw(row, number)` gives a row's controls. */
function rowsOf(rows, wording, draw, write) {
  const body = h("div.form-rows");
  function redraw() {
    const remove = (row) => () => {
      rows.splice(rows.indexOf(row), 1);
      write();
      redraw();
      add.focus();
    };
    const removal = (row, index) => removeButton(`Remove ${wording.item} ${index + 1}`, remove(row));
    const isLast = wording.required && rows.length === 1;
    fill(
      body,
      rows.map((row, index) => h("div.form-row", draw(row, index + 1), !isLast && removal(row, index))),
    );
  }
  const add = addButton(`Add ${wording.item}`, () => {
    rows.push({});
    redraw();
    body.lastChild.firstChild.focus();
  });
  redraw();
  return [body, add];
}

const named = (element, label) => Object.assign(element, { ariaLabel: label });

export function valueList(slot, shape, wording) {
  const rows = listed(slot.value).map((value) => ({ value }));
  const fixed = shape.list.minItems === shape.list.maxItems && shape.list.maxItems;
  while (rows.length < (fixed || (wording.required ? 1 : 0))) rows.push({});
  const write = () =>
    slot.set(
      packed(
        shape,
        rows.map((row) => row.value).filter((value) => value !== undefined),
      ),
    );
  const draw = (row, number) => {
    const change = (value) => ((row.value = value), write());
    return named(
      control(slot.form, shape.inside(shape.list), wording, row.value, change),
      `${wording.label} ${number}`,
    );
  };
  const content = fixed
    ? h(
        "div.form-row",
        rows.map((row, index) => draw(row, index + 1)),
      )
    : rowsOf(rows, wording, draw, write);
  return fieldset(slot, wording, content);
}

export function valueMapping(slot, shape, wording) {
  const rows = Object.entries(slot.value ?? {}).map(([name, value]) => ({ name, value }));
  const begun = () => rows.filter((row) => row.name || row.value !== undefined);
  const write = () =>
    slot.set(begun().length ? Object.fromEntries(begun().map((row) => [row.name ?? "", row.value])) : undefined);
  function draw(row, number) {
    const oninput = (event) => ((row.name = event.target.value), write());
    const value = control(
      slot.form,
      shape.inside(shape.mapping),
      {},
      row.value,
      (changed) => ((row.value = changed), write()),
    );
    return [
      input({ value: row.name, placeholder: "Name", "aria-label": `Name of ${wording.item} ${number}`, oninput }),
      named(value, `Value of ${wording.item} ${number}`),
    ];
  }
  function fault() {
    if (begun().some((row) => !row.name || row.value === undefined))
      return `Each ${wording.item} needs a name and a value`;
    return new Set(begun().map((row) => row.name)).size < begun().length && "A name appears twice";
  }
  return Object.assign(fieldset(slot, wording, rowsOf(rows, wording, draw, write), true), { fault });
}

/** A list of mappings, each drawn by `draw(slot)`. */
export function panelList(slot, wording, draw) {
  const body = h("div.stack");
  function put(items) {
    slot.set(items.length ? items : undefined);
    redraw();
  }
  function panel(_, index) {
    const remove = () => (put(slot.value.toSpliced(index, 1)), add.focus());
    const place = slot.at(index, {});
    return withErrors(
      h("div.form-panel.stack", draw(place), removeButton(`Remove ${wording.item} ${index + 1}`, remove)),
      place.path,
    );
  }
  const redraw = () => fill(body, listed(slot.value).map(panel));
  const add = addButton(`Add ${wording.item}`, () => {
    put([...listed(slot.value), {}]);
    body.lastChild.querySelector("input, select")?.focus();
  });
  redraw();
  return withErrors(h("div.form-set.form-wide.stack", { "data-title": wording.label }, body, add), slot.path);
}
