// The control for a single value. Each takes the value that it starts with, and a function for its changes.

import { h, uniqueId } from "../core/dom.js";
import { input, select, textarea } from "../ui/field.js";
import { isOfType, readValue, showValue } from "./values.js";
import { keywordLabel } from "./wording.js";

// The browser's pickers hold no offset and no seconds, so a value with either is edited as text.
const PICKERS = [
  [/^an instant,? like [^,]+$/, "datetime-local", /^\d{4}-\d\d-\d\dT\d\d:\d\d$/],
  [/^a time of day like/, "time", /^\d\d:\d\d$/],
];

export function anyValue(value, change, attributes) {
  return input({
    value: showValue(value),
    class: "mono",
    oninput: (event) => change(readValue(event.target.value)),
    ...attributes,
  });
}

function choice(options, blank, value, change) {
  const stray = value === undefined || options.some(([known]) => known === value) ? [] : [value];
  const onchange = (event) => change(event.target.value || undefined);
  return select([["", blank], ...options, ...stray], { value: value ?? "", onchange });
}

function keywordChoice(shape, wording, value, change) {
  const usual = shape.default ?? wording.usual;
  const options = shape.keywords.filter((one) => one !== usual).map((one) => [one, keywordLabel(wording, one)]);
  const blank = usual ? keywordLabel(wording, usual) : wording.required ? "Choose…" : "Default";
  return choice(options, blank, value === usual ? undefined : value, change);
}

function placeholderOf(shape, wording, form) {
  if (wording.offers === "zones") return form.timezone;
  const example = wording.example ?? shape.expected.match(/like "?([^"]+)/)?.[1];
  return String(shape.default ?? "") || (example && `e.g. ${example}`);
}

function typed(form, shape, wording, value, change) {
  const isNumeric = shape.takes("integer") || shape.takes("number");
  const read = (text) => (isNumeric && isOfType(readValue(text), "number") ? readValue(text) : text || undefined);
  const attributes = {
    value: typeof value === "string" ? value : showValue(value),
    placeholder: placeholderOf(shape, wording, form),
    oninput: (event) => change(read(event.target.value)),
  };
  if (wording.long || /[\n\r]/.test(attributes.value)) return textarea({ ...attributes, rows: 3 });
  const picker = PICKERS.find(([expected, , holds]) => expected.test(shape.expected) && (!value || holds.test(value)));
  const list = wording.offers && form.offers.idOf(wording.offers);
  return input({ ...attributes, type: picker?.[1] ?? "text", class: wording.mono && "mono", list });
}

export function control(form, shape, wording, value, change) {
  const isMixed = shape.takes("string") && shape.takes("boolean");
  if (shape.isAnything || isMixed || (value !== undefined && !shape.fits(value))) return anyValue(value, change);
  if (shape.scalars.every((one) => one.enum)) return keywordChoice(shape, wording, value, change);
  if (!wording.names) return typed(form, shape, wording, value, change);
  const names = (form.names[wording.names] ?? []).map((name) => [name, name]);
  return choice(
    names,
    !names.length ? `No ${wording.names} are defined` : wording.required ? "Choose…" : "None",
    value,
    change,
  );
}

/** A picker that is half filled in has no value, which must not pass for an option left out. */
export const unfinished = (element) =>
  [...element.querySelectorAll("input")].some((one) => one.validity.badInput) &&
  "Finish this date or time, or clear it";

/** `options` is [value, label]. With `type: "radio"` one is chosen, and otherwise several. */
export function chips(options, chosen, change, type = "checkbox") {
  const name = uniqueId();
  const onchange = () => change(options.filter((_, index) => boxes[index].checked).map(([value]) => value));
  const boxes = options.map(([value]) => h("input", { type, name, checked: chosen.includes(value), onchange }));
  return h(
    `div.form-chips.form-${type}`,
    options.map(([, label], index) => h("label", boxes[index], h("span", label))),
  );
}
