import { h } from "../core/dom.js";
import { icon } from "./icon.js";
import { toast } from "./toast.js";

/**
 * `kind` is "primary", "danger", "quiet" or "link". While `action` runs, further presses are ignored; what it throws is shown.
 * With `iconOnly` the label is for hover and screen readers. Other options become attributes.
 */
export function button(label, action, { kind, icon: name, iconOnly, small, ...attributes } = {}) {
  async function press(event) {
    if (element.ariaBusy === "true") return;
    element.ariaBusy = true; // `disabled` would drop the focus
    try {
      await action(event);
    } catch (error) {
      if (error.name === "AbortError") return;
      if (error.status === undefined) console.error(error);
      toast(error.message, "bad");
    } finally {
      element.ariaBusy = null;
    }
  }
  const element = h(
    ["button.button", kind, small && "small", iconOnly && "square"].filter(Boolean).join("."),
    { type: "button", onclick: press, ...(iconOnly && { "aria-label": label, title: label }), ...attributes },
    name && icon(name),
    !iconOnly && label,
  );
  return element;
}

/** `text` may be a function. */
export function copyButton(text, label = "Copy") {
  async function copy() {
    if (!navigator.clipboard) return toast("The browser allows copying only over HTTPS or on localhost.", "bad");
    await navigator.clipboard.writeText(typeof text === "function" ? text() : text);
    toast("Copied.");
  }
  return button(label, copy, { kind: "quiet", icon: "copy", iconOnly: true, small: true });
}
