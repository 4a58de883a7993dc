import { h } from "../core/dom.js";
import { icon } from "./icon.js";

/** `content` is text or nodes, and `tone` "good" or "bad". */
export function toast(content, tone = "good") {
  const element = h(`div.toast.${tone}`, icon(tone === "good" ? "check" : "warning"), h("div", content));
  const leave = () => (element.matches(":hover, :focus-within") ? setTimeout(leave, 1000) : element.remove());
  document.getElementById("toasts").append(element);
  setTimeout(leave, tone === "good" ? 4000 : 10000);
}
