import { path } from "../core/api.js";
import { h } from "../core/dom.js";
import { number, words } from "../core/format.js";
import { heading } from "../ui/layout.js";
import { empty } from "../ui/states.js";
import { table } from "../ui/table.js";
import { ITEM_STATES, clears, slaBadge } from "./forecast.js";

const count = (state) => ({
  title: words(state),
  class: ["new", "failed"].includes(state) ? "number" : "number wide-only",
  cell: ({ items }) => h("span", { class: !items[state] ? "faint" : state === "failed" && "toned bad" }, number(items[state])),
});

export default async function (page) {
  const list = table({
    label: "Queues",
    columns: [
      { title: "Queue", cell: ({ name }) => h("a.clip", { href: path`#/queues/${name}` }, name) },
      { title: "SLA", cell: slaBadge },
      ...ITEM_STATES.map(count),
      { title: "Clears", class: "number wide-only", cell: clears },
    ],
    key: (queue) => queue.name,
    load: (paging) => page.get("/queues", paging),
    empty: () => empty("No queues", ["A queue holds items of work for runs and workers. Define one under ", h("code", "queues"), " and apply it."]),
  });
  await page.poll(list.refresh);
  page.show(heading("Queues"), list.element);
}
