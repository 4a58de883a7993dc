// Form controls. Attributes go to the control: input({value, oninput, placeholder}).

import { h, uniqueId } from "../core/dom.js";

export const input = (attributes) => h("input", { type: "text", autocomplete: "off", spellcheck: "false", ...attributes });

export const textarea = (attributes) => h("textarea", { rows: 6, spellcheck: "false", ...attributes });

/** Each option is a value, or [value, label]. */
export function select(options, attributes = {}) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  return h("select", attributes, pairs.map(([value, label]) => h("option", { value }, label)));
}

export const checkbox = (label, attributes) => h("label.check", h("input", { type: "checkbox", ...attributes }), label);

/** A labelled control. The element has `control`, and `setError(text)`, which marks it until it is next edited. */
export function field(label, control, { hint } = {}) {
  control.id ||= uniqueId();
  const error = h("p.field-error", { id: uniqueId(), role: "alert" });
  const help = hint && h("p.muted.small", { id: uniqueId() }, hint);
  control.setAttribute("aria-describedby", help ? `${error.id} ${help.id}` : error.id);
  function setError(text) {
    error.textContent = text ?? "";
    control.ariaInvalid = text ? "true" : null;
  }
  control.addEventListener("input", () => setError(null));
  return Object.assign(h("div.field", h("label", { for: control.id }, label), control, error, help), { control, setError });
}
