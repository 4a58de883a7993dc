// What surrounds every page: the navigation, who is signed in, and a way to skip both.

import { h } from "./core/dom.js";
import { may, session, signOut } from "./core/session.js";
import { SECTIONS } from "./pages.js";
import { button } from "./ui/button.js";
import { icon } from "./ui/icon.js";

export const brand = () => [h("img", { src: "icon.svg", alt: "", width: 24, height: 24 }), h("span", "Hairspring")];

export function frame() {
  const main = h("main", { tabindex: -1 });
  const sections = SECTIONS.filter((section) => may(section.needs ?? "read"));
  const links = sections.map((section) => h("a", { href: `#${section.path}` }, icon(section.icon), section.title));
  const skip = (event) => {
    event.preventDefault();
    main.focus();
  };
  const element = h(
    "div.frame",
    h("a.skip", { href: "#/", onclick: skip }, "Skip to content"),
    h(
      "header.side",
      h("a.brand", { href: "#/" }, brand()),
      h("nav", { "aria-label": "Sections" }, links),
      h(
        "div.who",
        h("div", h("div.clip", session.name), h("div.muted.small", session.role)),
        button("Sign out", signOut, { kind: "quiet", icon: "leave", iconOnly: true }),
      ),
    ),
    main,
  );
  function markSection(title) {
    links.forEach((link, index) => (link.ariaCurrent = sections[index].title === title ? "page" : null));
  }
  return { element, main, markSection };
}
