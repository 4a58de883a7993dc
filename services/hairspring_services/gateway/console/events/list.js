// Retained events, newest first, with new ones added as they come.

import { fill, h, redraw } from "../core/dom.js";
import { exact, plural } from "../core/format.js";
import { badge } from "../ui/badge.js";
import { button } from "../ui/button.js";
import { jsonLine } from "../ui/code.js";
import { filterBar } from "../ui/filters.js";
import { icon } from "../ui/icon.js";
import { heading } from "../ui/layout.js";
import { empty, notice } from "../ui/states.js";
import { bytes, whyHref, whyView } from "./answers.js";

const PAGE = 50;
const MOST_ROWS = 300;
const clock = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const day = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short" });

function arrival(instant) {
  const at = new Date(instant);
  const text = at.toDateString() === new Date().toDateString() ? clock.format(at) : `${day.format(at)} ${clock.format(at)}`;
  return h("time.muted", { datetime: instant, title: exact(instant) }, text);
}

function row(page, event, onOpen) {
  const body = h("div.event-body");
  function ontoggle() {
    if (!element.open) return;
    onOpen();
    const link = h("a.small", { href: whyHref("event", event.id, { cursor: event.cursor }) }, "Open on its own page");
    fill(body, whyView(page, "event", event.id, { cursor: event.cursor }), link);
  }
  const summary = h(
    "summary",
    icon("right"),
    arrival(event.arrived_at),
    h("span.event-topic", event.topic),
    h("code.event-id", event.id),
    h("span.event-data", event.has_data ? jsonLine(event.data) : h("span.muted", bytes(event.size))),
  );
  const element = h("details.event-row", { ontoggle }, summary, body);
  return element;
}

export default async function (page) {
  let [isLive, latest, next, turn, fault] = [true, null, null, 0, null];
  const rows = h("div.event-rows");
  const standIn = h("div");
  const state = h("span");
  const toggle = h("span");
  const older = button("Show older", () => load({ cursor: next }), { small: true });
  const foot = h("div.pager", h("span.muted"), older);
  const head = h("div.event-head", { "aria-hidden": true }, h("span"), ["Arrived", "Topic", "Id", "Data"].map((title) => h("span", title)));
  const filters = filterBar(page, [{ name: "topic", label: "Topic, such as orders.*" }], restart);

  function setLive(on) {
    isLive = on;
    fill(state, on ? badge("live", { tone: "good" }) : badge("paused"));
    const resume = () => (setLive(true), restart());
    fill(toggle, on ? button("Pause", () => setLive(false), { icon: "pause" }) : button("Resume", resume, { icon: "play" }));
  }

  function nothing() {
    if (fault) return h("div.event-fault", notice("bad", fault));
    if (next) return empty("None among the newest events", "Older ones have not been searched yet.");
    if (filters.isSet()) return empty("No retained event is on this topic", "A topic must match whole. * stands for one part, and a final > for the rest.");
    return empty("No events yet", ["Publish one with ", h("code", "hairspring emit"), ", and it appears here."]);
  }

  function draw() {
    const count = rows.childElementCount;
    head.hidden = !count;
    redraw(standIn, [count > 0, fault, Boolean(next), filters.isSet()], () => !count && nothing());
    older.hidden = !next;
    foot.hidden = !count && !next;
    foot.firstChild.textContent = plural(count, "event");
  }

  async function load(query) {
    const mine = turn;
    if (query.cursor) setLive(false);
    const found = await page.get("/events", { ...filters.values(), limit: PAGE, ...query });
    if (mine !== turn || (query.after && !isLive)) return;
    // A row that is opened pauses the tail, so that it is not pushed away while it is read.
    const made = found.items.map((event) => row(page, event, () => setLive(false)));
    if (query.cursor) rows.append(...made);
    else if (query.after) rows.prepend(...made);
    else rows.replaceChildren(...made);
    if (!query.cursor) latest = found.latest;
    if (!query.after) next = found.next;
    draw();
    // More came than a page holds, or the list is long: it begins afresh, so that it never has a gap.
    if (query.after && (found.next || rows.childElementCount > MOST_ROWS)) await load({});
  }

  async function restart() {
    [latest, next, fault] = [null, null, null];
    const mine = ++turn;
    try {
      await load({});
    } catch (error) {
      if (mine !== turn || page.signal.aborted) return;
      fault = error.message;
      rows.replaceChildren();
      draw();
      if (error.status !== 400) latest = "";
    }
  }

  setLive(true);
  await restart();
  page.show(
    heading("Events", { beside: state, about: "Open one to see what each trigger made of it.", actions: toggle }),
    filters.element,
    h("div.card.flush", head, rows, standIn, foot),
  );
  await page.poll(() => isLive && latest !== null && (latest ? load({ after: latest }) : restart()), 1000);
}
