import { path } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { plural } from "../core/format.js";
import { button } from "../ui/button.js";
import { select } from "../ui/field.js";
import { card, heading } from "../ui/layout.js";
import { empty } from "../ui/states.js";
import { toast } from "../ui/toast.js";
import { yearView } from "./year.js";

export const styles = [new URL("calendars.css", import.meta.url)];

async function allCalendars(page) {
  const calendars = [];
  let cursor = null;
  do {
    const { items, next } = await page.get("/calendars", { limit: 1000, cursor });
    calendars.push(...items);
    cursor = next;
  } while (cursor);
  return calendars;
}

function about({ definition, triggers }, found) {
  const region = [definition.country, definition.subdivision].filter(Boolean).join("-");
  const parts = [plural(found.working_days, "working day"), region && `holidays of ${region}`, definition.timezone, `used by ${plural(triggers, "trigger")}`];
  return parts.filter(Boolean).join(" · ");
}

export default async function (page) {
  const calendars = await allCalendars(page);
  if (!calendars.length) {
    const hint = ["A calendar names the days on which triggers rest. Define one under ", h("code", "calendars"), " and apply it."];
    return page.show(heading("Calendars"), card(null, empty("No calendars", hint)));
  }
  let year = Number(page.query.year) || new Date().getFullYear();
  const [summary, shownYear, body] = [h("span.muted"), h("strong", { "aria-live": "polite" }), h("div")];

  async function show(toYear = year) {
    const name = choice.value;
    year = toYear;
    const found = await page.get(path`/calendars/${name}`, { year });
    if (name !== choice.value || toYear !== year) return;
    page.setQuery({ name, year });
    shownYear.textContent = year;
    summary.textContent = about(calendars.find((calendar) => calendar.name === name), found);
    fill(body, yearView(found));
  }

  const names = calendars.map(({ name }) => name);
  if (page.query.name && !names.includes(page.query.name)) toast(`There is no calendar '${page.query.name}'.`, "bad");
  const onchange = () => show().catch((error) => page.signal.aborted || toast(error.message, "bad"));
  const choice = select(names, { "aria-label": "Calendar", value: names.includes(page.query.name) ? page.query.name : names[0], onchange });
  const turn = (label, icon, by) => button(label, () => show(year + by), { icon, iconOnly: true });
  await show();
  page.show(
    heading("Calendars"),
    h("div.spread", h("div.row", choice, summary), h("div.row", turn("Previous year", "left", -1), shownYear, turn("Next year", "right", 1))),
    body,
  );
}
