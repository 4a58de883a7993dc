// A year of working days and days off.

import { h } from "../core/dom.js";
import { card } from "../ui/layout.js";

const REASONS = { weekend: "Weekend", holiday: "Public holiday", listed: "Listed day off" };
const WEEKDAYS = ["Mo", "Tu", "We", "Th", "Fr", "Sa", "Su"];
const monthName = new Intl.DateTimeFormat("en-GB", { month: "long", timeZone: "UTC" });
const dayName = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", timeZone: "UTC" });

const nameOf = (day) => day.name ?? REASONS[day.reason];
const dateOf = (year, month, day) => new Date(new Date(0).setUTCFullYear(year, month, day));

function month(year, index, daysOff) {
  const now = new Date();
  const today = dateOf(now.getFullYear(), now.getMonth(), now.getDate());
  const first = dateOf(year, index, 1);
  const cells = Array.from({ length: dateOf(year, index + 1, 0).getUTCDate() }, (_, before) => {
    const date = dateOf(year, index, before + 1);
    const off = daysOff.get(date.toISOString().slice(0, 10));
    const style = before ? null : { "grid-column": ((first.getUTCDay() + 6) % 7) + 1 };
    return h("span", { class: off?.reason, title: off && nameOf(off), "aria-current": +date === +today ? "date" : null, style }, before + 1);
  });
  return h("section", h("h3", monthName.format(first)), h("div.calendars-month", WEEKDAYS.map((name) => h("span.muted", name)), cells));
}

/** Days off other than weekends, with neighbours of one name as a range. */
function ranges(daysOff) {
  const found = [];
  for (const day of daysOff.filter(({ reason }) => reason !== "weekend")) {
    const [date, last] = [new Date(day.date), found.at(-1)];
    if (last?.name === nameOf(day) && date - last.to === 86400_000) last.to = date;
    else found.push({ name: nameOf(day), reason: day.reason, from: date, to: date });
  }
  return found;
}

export function yearView({ year, days_off }) {
  const byDate = new Map(days_off.map((day) => [day.date, day]));
  const legend = Object.entries(REASONS).map(([reason, label]) => h("span", h(`i.${reason}`), label));
  const months = h("div.calendars-months", Array.from({ length: 12 }, (_, index) => month(year, index, byDate)));
  const named = ranges(days_off).map(({ name, reason, from, to }) => h("li", h("span", h(`i.${reason}`), name), h("span.muted", dayName.formatRange(from, to))));
  return h(
    "div.calendars-year",
    card(null, [months, h("div.row.muted.small.calendars-legend", legend)]),
    card("Days off", named.length ? h("ul", named) : h("p.muted", "This year has no holidays or listed days.")),
  );
}
