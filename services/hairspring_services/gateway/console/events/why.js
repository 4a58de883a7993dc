// Why did it fire, or not? It takes an event's id, a run's id or a trigger's name.

import { path } from "../core/api.js";
import { fill, h, redraw } from "../core/dom.js";
import { plural } from "../core/format.js";
import { go } from "../core/router.js";
import { button } from "../ui/button.js";
import { input } from "../ui/field.js";
import { filterBar } from "../ui/filters.js";
import { card, heading } from "../ui/layout.js";
import { empty, failure, notice } from "../ui/states.js";
import { ANSWERS, whyHref } from "./answers.js";
import { askWhy } from "./search.js";

const KINDS = {
  trigger: ["Trigger", "How it stands, when it fires next, and its recent firings, misses, drops and errors."],
  run: ["Run", "What it is waiting for and until when, or why it ended."],
  event: ["Event", "Each trigger's tests with the values found, and the gate where it stopped or the run it made."],
};

function question(subject) {
  const label = "An event's id, a run's id or a trigger's name";
  const control = input({ value: subject, placeholder: label, "aria-label": label, required: true });
  function onsubmit(event) {
    event.preventDefault();
    if (control.value.trim()) go(whyHref(null, control.value.trim()));
  }
  return h("form.why-question", { onsubmit, role: "search" }, control, h("button.button.primary", "Explain"));
}

function draw(answer) {
  const { subject, event } = answer;
  const kinds = Object.keys(KINDS).filter((kind) => answer[kind]);
  if (!kinds.length) {
    const searched = answer.retained ? ` Searched ${plural(answer.retained, "retained event")}.` : "";
    const hint = `Ids and names must match exactly.${searched}`;
    return card(null, empty(`Nothing is known as “${subject}”`, hint, h("a.button", { href: "#/events" }, "Browse events")));
  }
  const actions = {
    trigger: () => h("a.button.small", { href: path`#/triggers/${subject}` }, "Open the trigger"),
    run: () => h("a.button.small", { href: path`#/runs/${subject}` }, "Open the run"),
    event: () =>
      event.outcomes.duplicate > 0 &&
      answer.next &&
      button("Find the earlier one", () => go(whyHref("event", subject, { cursor: answer.next })), { small: true }),
  };
  return [
    kinds.length > 1 && notice("busy", `This names more than one thing: ${kinds.join(", ")}. Each is explained below.`),
    kinds.map((kind) => card([`${KINDS[kind][0]} `, h("code", subject)], ANSWERS[kind](answer[kind]), { actions: actions[kind]() })),
  ];
}

export default async function (page) {
  const subject = page.params.id;
  const top = [heading("Why?", { about: "Why something fired, did not fire, or is waiting." }), question(subject)];
  if (!subject) {
    page.show(top, h("div.why-kinds", Object.values(KINDS).map(([title, about]) => card(title, h("p.muted", about)))));
    top[1].querySelector("input").focus();
    return;
  }
  page.setTitle(`Why ${subject}`);
  const box = h("div.stack", h("p.muted", "Looking…"));
  const filter = filterBar(page, [{ name: "trigger", label: "One trigger, by its whole name" }], () => refresh().catch(fail));
  filter.element.hidden = true;
  page.show(top, filter.element, box);

  let [answer, latest] = [null, 0];
  async function refresh() {
    const { kind, topic, trigger, limit, cursor } = page.query;
    // An event that was found once is not searched for again.
    const isEventAlone = answer?.event && !answer.trigger && !answer.run;
    const query = { subject, kind, topic, trigger, limit, cursor: (isEventAlone && answer.event.event.cursor) || cursor };
    const mine = ++latest;
    const found = await askWhy(page, query, box);
    if (mine !== latest) return;
    answer = found;
    const counted = Object.values(answer.event?.outcomes ?? {}).reduce((sum, count) => sum + count, 0);
    filter.element.hidden &&= !trigger && counted <= 10;
    redraw(box, [answer.trigger, answer.run, answer.event], () => draw(answer));
  }
  const fail = (error) => page.signal.aborted || redraw(box, error.message, () => failure(error, () => go(location.hash)));
  const isMoving = () => answer.trigger || answer.run || answer.event?.outcomes.pending || answer.event?.outcomes.held;
  await page.poll(() => (!answer || isMoving()) && refresh()).catch(fail);
}
