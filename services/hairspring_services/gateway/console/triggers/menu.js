// A button that opens a short list of actions.

import { h } from "../core/dom.js";
import { button } from "../ui/button.js";
import { icon } from "../ui/icon.js";

/** The list hangs from the body, so that a row drawn again under it does not close it. */
function open(opener, actions) {
  const entry = ({ label, icon: name, href, run, kind }) =>
    href
      ? h("a.button.quiet", { role: "menuitem", href }, icon(name), label)
      : button(label, () => (menu.hidePopover(), run()), {
          kind: kind ? `quiet.${kind}` : "quiet",
          icon: name,
          role: "menuitem",
        });
  const items = actions.map(entry);
  function onkeydown(event) {
    const at = items.indexOf(event.target);
    const to = { ArrowUp: at - 1, ArrowDown: (at + 1) % items.length, Home: 0, End: -1 }[event.key];
    if (event.key === "Tab") menu.hidePopover();
    if (to === undefined) return;
    event.preventDefault();
    items.at(to).focus();
  }
  function onbeforetoggle({ newState }) {
    opener.ariaExpanded = newState === "open";
    if (newState === "open") return;
    if (menu.contains(document.activeElement)) opener.focus();
    setTimeout(() => menu.remove());
  }
  const onclick = (event) => event.target.closest("a") && menu.hidePopover();
  const menu = h("div.trigger-menu", { popover: "auto", role: "menu", onkeydown, onbeforetoggle, onclick }, items);
  document.body.append(menu);
  menu.showPopover();
  addEventListener("hashchange", () => menu.remove(), { once: true });
  const { top, bottom, right } = opener.getBoundingClientRect();
  const fits = bottom + menu.offsetHeight + 8 < innerHeight;
  menu.style.top = `${scrollY + (fits ? bottom + 4 : Math.max(4, top - menu.offsetHeight - 4))}px`;
  menu.style.left = `${Math.max(8, right - menu.offsetWidth)}px`;
  items[0].focus({ preventScroll: true });
}

/** Each action is {label, icon, kind}, with `href` or `run`. */
export function menuButton(label, actions, options) {
  const attributes = { icon: "more", iconOnly: true, "aria-haspopup": "menu", "aria-expanded": false, ...options };
  const opener = button(label, () => open(opener, actions), attributes);
  return opener;
}
