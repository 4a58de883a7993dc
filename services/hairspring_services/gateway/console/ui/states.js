// What stands in for content, or warns about it.

import { h } from "../core/dom.js";
import { button } from "./button.js";
import { icon } from "./icon.js";

export const empty = (title, hint, action) => h("div.empty", h("h2", title), hint && h("p.muted", hint), action);

export function failure(error, retry) {
  const title = { 403: "Your role may not see this", 404: "Not found" }[error.status] ?? "This could not be loaded";
  return h("div", { role: "alert" }, empty(title, error.message, retry && error.status !== 403 && button("Try again", retry, { icon: "retry" })));
}

/** `tone` is "busy" for plain information, or "good", "warn" or "bad". */
export const notice = (tone, ...content) =>
  h(`div.notice.${tone}`, icon({ good: "check", busy: "info", plain: "info" }[tone] ?? "warning"), h("div", content));
