// The YAML view. The API writes and reads the text, so it means here what it means in a file.

import { h } from "../core/dom.js";
import { copyButton } from "../ui/button.js";
import { textarea } from "../ui/field.js";

export function yamlView(form) {
  const numbers = h("div.form-lines", { "aria-hidden": true });
  const text = textarea({ "aria-label": "YAML", wrap: "off", value: form.yaml, oninput: edited });
  let faulty = new Set();
  function number() {
    const count = text.value.split("\n").length;
    text.rows = Math.max(18, count + 1);
    numbers.replaceChildren(
      ...Array.from({ length: count }, (_, index) => h("div", { class: faulty.has(index + 1) && "bad" }, index + 1)),
    );
  }
  function edited() {
    form.yaml = text.value;
    number();
    form.changed();
  }
  const element = h(
    "div.form-yaml",
    numbers,
    text,
    copyButton(() => text.value, "Copy the YAML"),
  );
  form.watch(element, ({ problems }) => {
    faulty = new Set(problems.map(({ line }) => line));
    text.ariaInvalid = problems.length ? "true" : null;
    number();
  });
  number();
  element.selectLine = (line) => {
    const lines = text.value.split("\n");
    const start = lines.slice(0, line - 1).reduce((length, one) => length + one.length + 1, 0);
    text.focus();
    text.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
  };
  return element;
}
