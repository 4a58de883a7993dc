// The coming week's firings, by day and hour in the browser's zone.

import { path } from "../core/api.js";
import { h, redraw } from "../core/dom.js";
import { exact, number, plural } from "../core/format.js";
import { dialog } from "../ui/dialog.js";
import { card } from "../ui/layout.js";
import { empty } from "../ui/states.js";
import { plainTable } from "../ui/table.js";
import { countdown } from "../ui/time.js";
import { toast } from "../ui/toast.js";

const dayName = new Intl.DateTimeFormat("en-GB", { weekday: "short", day: "numeric" });
const twoDigits = (hour) => String(hour).padStart(2, "0");
const triggerLink = ({ trigger }) => h("a.clip", { href: path`#/triggers/${trigger}` }, trigger);

/** {day: [{instant, count} for each hour]}. The hour that a change of clocks repeats counts as one. */
function byDay(start, hours) {
  const days = new Map();
  hours.forEach((count, index) => {
    const instant = new Date(Date.parse(start) + index * 3600_000);
    const name = dayName.format(instant);
    if (!days.has(name)) days.set(name, Array(24).fill(null));
    (days.get(name)[instant.getHours()] ??= { instant, count: 0 }).count += count;
  });
  return [...days];
}

async function showHour(page, instant) {
  const { busiest, triggers } = await page.get(path`/upcoming/${instant.toISOString()}`);
  const columns = [
    { title: "Trigger", cell: triggerLink },
    { title: "Firings", class: "number", cell: ({ firings }) => number(firings) },
  ];
  const more = triggers > busiest.length && h("p.muted", `These are the busiest of ${number(triggers)} schedules.`);
  dialog({ title: `The hour from ${exact(instant)}`, content: [more, h("div.card.flush.overview-hour", { tabindex: 0, autofocus: true }, plainTable("Schedules", columns, busiest))] });
}

/** The grid is one stop for Tab, and the arrow keys move in it. */
function moveFocus(event) {
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -24, ArrowDown: 24 }[event.key];
  if (!step) return;
  event.preventDefault();
  const cells = [...event.currentTarget.querySelectorAll(".overview-cell")];
  for (let at = cells.indexOf(event.target) + step; cells[at]; at += step) {
    if (cells[at].matches("button")) return cells[at].focus();
  }
}

function grid(page, start, hours) {
  const most = Math.max(...hours);
  let stops = 0;
  function cell(day, slot, hour) {
    if (!slot?.count) return h("span.overview-cell", { class: !slot && "beyond" });
    const label = `${day}, ${twoDigits(hour)}:00: ${plural(slot.count, "firing")}`;
    const onclick = () => showHour(page, slot.instant).catch((error) => toast(error.message, "bad"));
    const style = { "--heat": `${Math.round(12 + 78 * (slot.count / most) ** 0.7)}%` };
    return h("button.overview-cell", { type: "button", title: label, "aria-label": label, tabindex: stops++ ? -1 : 0, style, onclick });
  }
  const total = (slots) => number(slots.reduce((sum, slot) => sum + (slot?.count ?? 0), 0));
  return h(
    "div.overview-week.muted.small",
    { role: "group", "aria-label": "Firings in each hour of the coming week", onkeydown: moveFocus },
    [h("span"), [0, 3, 6, 9, 12, 15, 18, 21].map((hour) => h("span.overview-hours", twoDigits(hour))), h("span")],
    byDay(start, hours).map(([day, slots]) => [h("span", day), slots.map((slot, hour) => cell(day, slot, hour)), h("span.overview-total", total(slots))]),
  );
}

export function upcoming(page) {
  const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const [week, soonest, about] = [h("div"), h("ul.overview-list"), h("span.muted.small")];
  let found;
  async function refresh() {
    found = await page.get("/upcoming", { timezone });
    const { start, hours, schedules, counted, next } = found;
    about.textContent = counted < schedules ? `Counting: ${number(counted)} of ${number(schedules)} schedules` : `${plural(schedules, "schedule")} · ${timezone}`;
    redraw(week, [start, hours, !schedules], () => (schedules ? grid(page, start, hours) : empty("No schedule is enabled", "The coming week's firings will show here.")));
    redraw(soonest, next.slice(0, 7), (firings) => firings.map((firing) => h("li", triggerLink(firing), h("span.muted", countdown(firing.at)))));
  }
  const element = card("Upcoming firings", h("div.overview-upcoming", week, soonest), { actions: about });
  return { element, refresh, pause: () => (found.counted < found.schedules ? 50 : 5000) };
}
