// Putting each problem beside the control that it is about.

import { h, uniqueId } from "../core/dom.js";

export const REQUIRED = "This is required";

/** Makes an element with `setError` answer for a path of the draft. Its `fault()` may name a problem that the draft cannot hold. */
export function answering(element, path) {
  element.classList.add("form-place");
  return Object.assign(element, { path });
}

/** Gives a group of controls a line for problems, as a single field has. */
export function withErrors(element, path, invalid = () => null) {
  const error = h("p.field-error", { id: uniqueId(), role: "alert" });
  element.append(error);
  element.setAttribute("aria-describedby", error.id);
  element.setError = (text) => {
    if (error.textContent !== (text ?? "")) error.textContent = text ?? "";
    const control = invalid();
    if (control) control.ariaInvalid = text ? "true" : null;
  };
  return answering(element, path);
}

/** From the API's path, ["triggers", name, …], to the draft's. */
function pathInDraft({ path: [section, name, ...rest], message }, draft) {
  if (name !== draft.name) return [];
  if (!rest.length && /^a (name|trigger of this name)/.test(message)) return ["name"];
  const needed = message.match(/^needs (?:a value for )?'(.+?)'/)?.[1] ?? message.match(/^needs a (key),/)?.[1];
  return [section === "alerts" ? "alert" : "trigger", ...rest, ...(needed ? [needed] : [])];
}

const places = (root) => [...root.querySelectorAll(".form-place")];
const leadsTo = (start, path) => start.every((part, index) => part === path[index]);

/** Problems as {message, place, isGap}. A gap is something not filled in yet, which is no mistake while typing. */
export function locate(root, problems, draft) {
  const deepestFirst = places(root).sort((a, b) => b.path.length - a.path.length);
  const located = problems.map((problem) => {
    const path = pathInDraft(problem, draft);
    const place = deepestFirst.find((candidate) => candidate.path.length && leadsTo(candidate.path, path));
    const isGap = /^needs\b|^cannot be empty/.test(problem.message) || (path[0] === "name" && !draft.name);
    const isBlank = isGap && place?.path.length === path.length && /^needs '[^']+'$|^a name/.test(problem.message);
    const where = place ? path.slice(place.path.length) : path.length ? path.slice(1) : problem.path;
    const prefix = isGap && place ? "" : where.filter((part) => typeof part === "string").join(".");
    const message = isBlank ? REQUIRED : [prefix, problem.message].filter(Boolean).join(": ");
    return { message: prefix ? message : message[0].toUpperCase() + message.slice(1), place, isGap };
  });
  const own = places(root)
    .map((place) => ({ message: place.fault?.(), place, isGap: true }))
    .filter(({ message }) => message);
  // What a group lacks is better said beside the control that is empty.
  const isEcho = ({ isGap, place }) => isGap && own.some((one) => place?.contains(one.place));
  const order = places(root);
  const inOrder = (a, b) => order.indexOf(a.place) - order.indexOf(b.place);
  return [...own, ...located.filter((one) => !isEcho(one))].sort(inOrder);
}

export function mark(root, located) {
  for (const place of places(root)) {
    const messages = located.filter((problem) => problem.place === place).map(({ message }) => `${message}.`);
    place.setError(messages.join(" ") || null);
  }
}

export const titleOf = (place) => place?.dataset.title ?? place?.querySelector("label, legend")?.firstChild.textContent;

export function reveal(place) {
  const section = place.closest("details");
  if (section) section.open = true;
  (place.querySelector("[aria-invalid]") ?? place.querySelector("input, select, textarea, button"))?.focus();
  place.scrollIntoView({ block: "center" });
}
