import { h } from "../core/dom.js";
import { number } from "../core/format.js";
import { badge, tag } from "../ui/badge.js";
import { filterBar } from "../ui/filters.js";
import { heading } from "../ui/layout.js";
import { empty } from "../ui/states.js";
import { table } from "../ui/table.js";
import { relativeTime } from "../ui/time.js";

const COLUMNS = [
  { title: "Worker", cell: (worker) => h("span.clip", { title: worker.name }, worker.name) },
  { title: "State", cell: (worker) => badge(worker.state) },
  { title: "Pool", cell: (worker) => h("a.clip.plain-link", { href: `#/workers?pool=${encodeURIComponent(worker.pool)}` }, worker.pool) },
  { title: "Serves", class: "fill wide-only", cell: (worker) => worker.tasks.map((task) => [tag(task), " "]) },
  { title: "Tasks in hand", class: "number wide-only", cell: (worker) => number(worker.running) },
  { title: "Last seen", class: "number", cell: (worker) => relativeTime(worker.seen_at) },
];

export default async function (page) {
  const filters = filterBar(page, [{ name: "pool", label: "Pool" }], () => list.restart());
  const list = table({
    label: "Workers",
    columns: COLUMNS,
    key: (worker) => worker.name,
    load: (paging) => page.get("/workers", { ...filters.values(), ...paging }),
    empty: () =>
      filters.isSet()
        ? empty("No workers in this pool")
        : empty("No worker has been seen in the last day", ["Start one with ", h("code", "hairspring worker --task NAME -- COMMAND"), "."]),
  });
  await page.poll(list.refresh);
  page.show(heading("Workers"), filters.element, list.element);
}
