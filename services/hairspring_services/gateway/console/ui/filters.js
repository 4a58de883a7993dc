import { h } from "../core/dom.js";
import { words } from "../core/format.js";
import { button } from "./button.js";
import { input, select } from "./field.js";

/**
 * Filters that are kept in the page's address. Each is {name, label}, for text, or has `options` (values, or
 * [value, label]), for a choice. Gives {element, values(), isSet()}.
 */
export function filterBar(page, filters, onChange) {
  const values = () => Object.fromEntries(filters.map(({ name }) => [name, page.query[name] ?? ""]));
  const isSet = () => Object.values(values()).some(Boolean);
  let typing;
  function changed() {
    clearTimeout(typing);
    if (page.signal.aborted) return;
    page.setQuery(Object.fromEntries(controls.map((control) => [control.name, control.value.trim()])));
    reset.hidden = !isSet();
    onChange();
  }
  function oninput() {
    clearTimeout(typing);
    typing = setTimeout(changed, 200);
  }
  const controls = filters.map(({ name, label, options }) => {
    const attributes = { name, "aria-label": label, value: page.query[name] ?? "" };
    if (!options) return input({ ...attributes, type: "search", placeholder: label, oninput });
    const choices = options.map((option) => (Array.isArray(option) ? option : [option, words(option)]));
    return select([["", `Any ${label.toLowerCase()}`], ...choices], { ...attributes, onchange: changed });
  });
  function clear() {
    for (const control of controls) control.value = "";
    controls[0].focus();
    changed();
  }
  const reset = button("Reset", clear, { kind: "quiet", hidden: !isSet() });
  return { element: h("div.filters", { role: "search" }, controls, reset), values, isSet };
}
