// The parts that pages are made of. For plain layout there are the classes .stack, .row, .columns and .spread.

import { h } from "../core/dom.js";

/** `back` is [title, href] of the list that this belongs to, and `beside` stands next to the title. */
export const heading = (title, { back, beside, about, actions } = {}) =>
  h(
    "header.heading",
    h(
      "div",
      h("div.row", back && h("a.back", { href: back[1] }, back[0]), h("h1", title), beside),
      about && h("p.muted", about),
    ),
    actions && h("div.row", actions),
  );

/** With `flush` the content reaches the edges, as a table should. */
export const card = (title, content, { actions, flush } = {}) =>
  h(
    flush ? "section.card.flush" : "section.card",
    title && h("header.spread", h("h2", title), actions && h("div.row", actions)),
    content,
  );

/** [[label, value], …], leaving out those with no value. */
export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.filter((pair) => pair && (pair[1] || pair[1] === 0)).map(([label, value]) => h("div", h("dt", label), h("dd", value))),
  );

export const none = () => h("span.faint", "–");

/** A strip of headline numbers, each {label, value, note, tone, href}. */
export const figures = (entries) =>
  h(
    "dl.card.figures",
    entries.map(({ label, value, note, tone, href }) =>
      h("div", h("dt", label), h("dd", { class: tone ? `toned ${tone}` : null }, href ? h("a", { href }, value) : value), note && h("dd.muted", note)),
    ),
  );
