import { fill, h, uniqueId } from "../core/dom.js";

/** `entries` is [{id, title, content}]; a function as `content` is called whenever its tab is chosen. Has `choose(id)`. */
export function tabs(entries, { selected, onChange } = {}) {
  const panel = h("div", { role: "tabpanel", id: uniqueId() });
  const buttons = entries.map((entry, index) =>
    h("button", { type: "button", role: "tab", id: uniqueId(), "aria-controls": panel.id, onclick: () => pick(index) }, entry.title),
  );
  const indexOf = (id) => Math.max(0, entries.findIndex((entry) => entry.id === id));
  function show(index) {
    buttons.forEach((tab, other) => Object.assign(tab, { ariaSelected: other === index, tabIndex: other === index ? 0 : -1 }));
    panel.setAttribute("aria-labelledby", buttons[index].id);
    const { content } = entries[index];
    fill(panel, typeof content === "function" ? content() : content);
  }
  function pick(index) {
    show(index);
    onChange?.(entries[index].id);
  }
  function onkeydown(event) {
    const at = buttons.indexOf(event.target);
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    const index = (to + buttons.length) % buttons.length;
    buttons[index].focus();
    pick(index);
  }
  show(indexOf(selected));
  const element = h("div.tabs", h("div", { role: "tablist", onkeydown }, buttons), panel);
  return Object.assign(element, { choose: (id) => pick(indexOf(id)) });
}
