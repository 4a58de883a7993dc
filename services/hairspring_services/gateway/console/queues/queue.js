import { path } from "../core/api.js";
import { h, redraw } from "../core/dom.js";
import { number, words } from "../core/format.js";
import { may } from "../core/session.js";
import { badge, tag } from "../ui/badge.js";
import { button } from "../ui/button.js";
import { jsonLine } from "../ui/code.js";
import { filterBar } from "../ui/filters.js";
import { card, facts, figures, heading, none } from "../ui/layout.js";
import { empty } from "../ui/states.js";
import { table } from "../ui/table.js";
import { relativeTime } from "../ui/time.js";
import { ITEM_STATES, clears, slaBadge } from "./forecast.js";
import { addItem, showItem } from "./item.js";

function standing(queue) {
  const { items, forecast, definition } = queue;
  const counts = ITEM_STATES.map((state) => ({ label: words(state), value: number(items[state]), tone: state === "failed" && items.failed && "bad" }));
  const outlook = forecast && [
    ["SLA", definition.sla],
    ["Forecast", slaBadge(queue)],
    ["Pace", `${number(forecast.per_minute)} a minute`],
    ["Clears", clears(queue)],
    ["At risk", number(forecast.at_risk)],
    ["Overdue", number(forecast.overdue)],
  ];
  return [figures(counts), outlook && card(null, facts(outlook))];
}

export default async function (page) {
  const { name } = page.params;
  const summary = h("div.stack");
  let queue;
  const filters = filterBar(page, [{ name: "reference", label: "Reference" }, { name: "state", label: "State", options: ITEM_STATES }], () => list.restart());
  const open = (item) => button(item.id, () => showItem(page, name, item.id), { kind: "link", "aria-label": `Item ${item.id}` });
  const list = table({
    label: "Items",
    columns: [
      { title: "Item", cell: open },
      { title: "State", cell: (item) => [badge(item.state), item.priority !== "normal" && [" ", tag(item.priority)]] },
      { title: "Reference", cell: (item) => (item.reference ? h("span.clip", item.reference) : none()) },
      { title: "Error or data", class: "fill wide-only", cell: (item) => (item.error ? h("span.toned.bad", item.error) : item.data !== null && jsonLine(item.data)) },
      { title: "Attempts", class: "number wide-only", cell: (item) => item.attempts },
      { title: "Added", class: "number", cell: (item) => relativeTime(item.created_at) },
    ],
    key: (item) => item.id,
    load: (paging) => page.get(path`/queues/${name}/items`, { ...filters.values(), ...paging }),
    empty: () => (filters.isSet() ? empty("No items match") : empty("This queue is empty")),
  });
  async function refresh() {
    [queue] = await Promise.all([page.get(path`/queues/${name}`), list.refresh()]);
    redraw(summary, queue, standing);
  }
  await page.poll(refresh);
  const add = may("act") && button("Add an item", async () => (await addItem(queue)) && refresh(), { kind: "primary", icon: "plus" });
  page.setTitle(`${name} · Queues`);
  page.show(heading(name, { back: ["Queues", "#/queues"], about: queue.definition.description, actions: add }), summary, filters.element, list.element);
}
