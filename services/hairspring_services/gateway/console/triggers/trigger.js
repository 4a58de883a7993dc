// One trigger: its state, what it did lately, and its definition.

import { path, post } from "../core/api.js";
import { h, redraw } from "../core/dom.js";
import { number, words } from "../core/format.js";
import { go } from "../core/router.js";
import { isMapping } from "../forms/slot.js";
import { listed } from "../forms/values.js";
import { tag, toneOf } from "../ui/badge.js";
import { codeView, jsonLine } from "../ui/code.js";
import { card, facts, heading } from "../ui/layout.js";
import { notice } from "../ui/states.js";
import { relativeTime } from "../ui/time.js";
import { actionButton, actionsOf } from "./actions.js";
import { disableAtOf, firesOn, nextOf, sourceOf, stateOf, stopAfterOf, workflowOf, zoneOf } from "./describe.js";
import { firingList } from "./firings.js";
import { RECENT, constraintsCard, dropsCard, runsCard } from "./history.js";
import { menuButton } from "./menu.js";

export const styles = [new URL("triggers.css", import.meta.url)];

const IN_VIEW = ["start", "enable", "test", "pause", "resume", "edit"];
const MEANINGS = {
  paused: "Paused: its firings are kept, and wait in order until it is resumed.",
  disabled: "Disabled: it ignores its source.",
  completed: "Its schedule has ended. Extending the schedule revives it.",
};

function top(page, trigger, after) {
  const actions = [...actionsOf(page, trigger, after)];
  const shown = actions.filter(([id]) => IN_VIEW.includes(id));
  const buttons = shown.map(([id, action]) =>
    actionButton(action, { kind: ["start", "enable"].includes(id) ? "primary" : null }),
  );
  const rest = menuButton(
    "More actions",
    actions.filter(([id]) => !IN_VIEW.includes(id)).map(([, action]) => action),
  );
  const { labels, description: about } = trigger.definition;
  const tags = isMapping(labels) ? Object.entries(labels).map((pair) => pair.join(": ")) : listed(labels);
  return [
    heading(trigger.name, {
      back: ["Triggers", "#/triggers"],
      beside: [stateOf(trigger), tags.map(tag)],
      about,
      actions: [buttons, rest],
    }),
    trigger.error && notice("bad", trigger.error),
    MEANINGS[trigger.state] && notice(trigger.state === "paused" ? "warn" : "plain", MEANINGS[trigger.state]),
  ];
}

function summary(trigger, fallbackZone) {
  const { target } = trigger.definition;
  const zone = zoneOf(trigger, fallbackZone);
  const when = (instant) => instant && relativeTime(instant, zone);
  const shown = facts([
    ["Fires on", h("span", firesOn(trigger))],
    ["Source", sourceOf(trigger)],
    ["Workflow", workflowOf(trigger)],
    [
      trigger.next_poll_at ? "Next fetch" : "Next firing",
      (trigger.next_fire_at ?? trigger.next_poll_at) && nextOf(trigger, zone),
    ],
    ["Last firing", when(trigger.last_fired_for)],
    ["Missed firings", trigger.missed > 0 && number(trigger.missed)],
    ["Last fetch", when(trigger.last_polled_at)],
    ["Cursor", trigger.cursor !== null && jsonLine(trigger.cursor)],
    ["Pool", target?.pool],
    ["Stop after", stopAfterOf(trigger)],
    ["Disable at", disableAtOf(trigger, zone)],
    ["Owner", trigger.owner],
  ]);
  shown.classList.add("trigger-facts");
  return card(null, shown);
}

function counts({ name, runs }) {
  const count = ([state, total]) =>
    h(
      "a",
      { href: path`#/runs?trigger=${name}&state=${state}` },
      h(`strong.${total ? `toned.${toneOf(state)}` : "faint"}`, number(total)),
      words(state),
    );
  return h("nav.card.flush.trigger-counts", { "aria-label": "Runs by state" }, Object.entries(runs).map(count));
}

export default async function (page) {
  const { name } = page.params;
  page.setTitle(name);
  const [head, about, numbers, recent, dropped, waits, ahead, written] = [
    h("div.stack.trigger-head"),
    ...Array.from({ length: 7 }, () => h("div")),
  ];
  const { timezone } = await page.get("/names");
  let described;

  /** These follow from the definition, so they are asked for only when it or the next firing has changed. */
  async function describe(trigger) {
    const wanted = JSON.stringify([trigger.definition, trigger.next_fire_at]);
    if (described === wanted) return;
    const [{ draft }, options] = [await page.get(path`/triggers/${name}/draft`), { signal: page.signal }];
    const asJson = (error) =>
      error.status === 413 ? { yaml: JSON.stringify(trigger.definition, null, 2) } : Promise.reject(error);
    const asked = [
      post("/drafts/yaml", draft, options).catch(asJson),
      trigger.next_fire_at && post("/drafts/preview", { draft }, options),
    ];
    const [{ yaml }, preview] = await Promise.all(asked);
    redraw(written, yaml, () => card("Definition", h("div.trigger-definition", codeView(yaml))));
    redraw(
      ahead,
      preview?.schedule ?? null,
      (schedule) => schedule && card("Next firings", firingList({ ...schedule, words: null })),
    );
    described = wanted;
  }

  const after = (id) => (id === "delete" ? go("#/triggers") : refresh());
  let latest = 0;
  async function refresh() {
    const mine = ++latest;
    const [trigger, runs, drops] = await Promise.all([
      page.get(path`/triggers/${name}`),
      page.get("/runs", { trigger: name, limit: RECENT }),
      page.get(path`/triggers/${name}/drops`, { limit: RECENT }),
    ]);
    if (mine !== latest) return;
    const { runs: totals, constraints, ...steady } = trigger;
    redraw(head, [trigger.state, trigger.error, trigger.replaying, trigger.definition], () =>
      top(page, trigger, after),
    );
    redraw(about, steady, () => summary(trigger, timezone));
    redraw(numbers, totals, () => counts(trigger));
    redraw(recent, runs.items, (items) => runsCard(name, items));
    redraw(dropped, [drops.items, trigger.source], () => dropsCard(trigger, drops.items));
    redraw(waits, constraints ?? [], constraintsCard);
    await describe(trigger);
  }

  await page.poll(refresh, 2000);
  page.show(
    head,
    about,
    numbers,
    h("div.trigger-columns", h("div.stack", recent, dropped), h("div.stack", ahead, waits, written)),
  );
}
