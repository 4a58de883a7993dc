// Building elements. Text is only ever put in text nodes and attributes.

const PROPERTIES = new Set(["value", "checked", "selected", "indeterminate"]);
const FOCUSABLE = "a, button, input, select, textarea, summary, [tabindex]";

const nodes = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function build(create, name, rest) {
  const [tag, ...classes] = name.split(".");
  const element = create(tag);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  element.append(...nodes(rest)); // before `value`, which a <select> takes only once it has options
  for (const [key, value] of Object.entries(attributes)) {
    if (value === undefined || value === null) continue;
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key === "style") for (const entry of Object.entries(value)) element.style.setProperty(...entry);
    else if (PROPERTIES.has(key)) element[key] = value;
    else if (key.startsWith("aria-")) element.setAttribute(key, value);
    else if (value !== false) element.setAttribute(key, value === true ? "" : value);
  }
  if (classes.length) element.classList.add(...classes);
  return element;
}

/** h("a.one.two", {href, onclick, style: {"--x": 1}}, ...children). Attributes are optional; empty children are left out. */
export const h = (name, ...rest) => build((tag) => document.createElement(tag), name, rest);

export const svg = (name, ...rest) =>
  build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), name, rest);

/** Replaces the children. If one of them had the focus, whatever takes its place gets it. */
export function fill(parent, ...children) {
  const focused = [...parent.querySelectorAll(FOCUSABLE)].indexOf(document.activeElement);
  parent.replaceChildren(...nodes(children));
  if (focused >= 0 && !parent.contains(document.activeElement)) {
    const candidates = parent.querySelectorAll(FOCUSABLE);
    candidates[Math.min(focused, candidates.length - 1)]?.focus({ preventScroll: true });
  }
  return parent;
}

const drawnFrom = new WeakMap();

/** Fills with `draw(data)` unless the data is as it was, so that polling leaves selected text and open details alone. */
export function redraw(parent, data, draw) {
  const text = JSON.stringify(data);
  if (drawnFrom.has(parent) && drawnFrom.get(parent) === text) return parent;
  drawnFrom.set(parent, text);
  return fill(parent, draw(data));
}

let ids = 0;
export const uniqueId = () => `id-${++ids}`;
