import { h } from "../core/dom.js";
import { number } from "../core/format.js";
import { badge } from "../ui/badge.js";
import { filterBar } from "../ui/filters.js";
import { none } from "../ui/layout.js";
import { empty } from "../ui/states.js";
import { table } from "../ui/table.js";
import { relativeTime } from "../ui/time.js";

function outcome(status) {
  if (status === null) return badge("unknown", { tone: "warn" });
  return status < 300 ? badge("done") : badge("failed", { label: `${status < 500 ? "Refused" : "Failed"} (${status})` });
}

function targets({ targets, count }) {
  const more = count > 2 && h("span.muted", ` and ${number(count - 2)} more`);
  return count ? h("span", { title: targets.join("\n") }, targets.slice(0, 2).join(", "), more) : none();
}

const COLUMNS = [
  { title: "When", cell: (entry) => relativeTime(entry.at) },
  { title: "Who", cell: (entry) => h("span", { title: `${entry.role}, by ${entry.via}, from ${entry.address}` }, entry.actor) },
  { title: "Action", cell: (entry) => h("code", entry.action) },
  { title: "Outcome", cell: (entry) => outcome(entry.status) },
  { title: "On", cell: targets, class: "fill" },
  { title: "Detail", cell: (entry) => entry.detail ?? none(), class: "wide-only" },
];

const FILTERS = [
  { name: "actor", label: "Token's name" },
  { name: "action", label: "Action, like triggers.fire" },
  { name: "target", label: "Target, like triggers/nightly" },
];

export function auditLog(page) {
  const filters = filterBar(page, FILTERS, () => list.restart());
  const list = table({
    label: "Audit log",
    columns: COLUMNS,
    key: (entry) => entry.id,
    load: (paging) => page.get("/audit", { ...filters.values(), ...paging }),
    empty: () => (filters.isSet() ? empty("No entry matches", "Each filter takes a whole name.") : empty("Nothing has been changed yet")),
  });
  return { ...list, element: h("div.stack", filters.element, list.element) };
}
