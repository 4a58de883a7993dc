// The list of triggers.

import { fill, h } from "../core/dom.js";
import { number, plural } from "../core/format.js";
import { may } from "../core/session.js";
import { button } from "../ui/button.js";
import { checkbox } from "../ui/field.js";
import { filterBar } from "../ui/filters.js";
import { heading, none } from "../ui/layout.js";
import { empty } from "../ui/states.js";
import { table } from "../ui/table.js";
import { toast } from "../ui/toast.js";
import { CHANGES, actionButton, actionsOf, addLink, change, fits } from "./actions.js";
import { SOURCES, disableAtOf, firesOn, link, nextOf, sourceOf, stateOf, stopAfterOf, workflowOf } from "./describe.js";
import { menuButton } from "./menu.js";

export const styles = [new URL("triggers.css", import.meta.url)];

const MOST_TRIGGERS = 100000;
const FILTERS = [
  { name: "search", label: "Search name, workflow or pool" },
  { name: "state", label: "State", options: ["enabled", "paused", "disabled", "completed"] },
  { name: "source", label: "Source", options: Object.keys(SOURCES) },
];
// Each place in a row shows the first of these that fits, so that the same action is always in the same place.
const PLACES = [["start"], ["pause", "resume", "enable"], ["edit"]];

/** Without what changes at every run, which would have the row drawn again. */
const steady = ({ runs, constraints, cursor, last_polled_at, last_fired_for, missed, ...shown }) => shown;

function titled(content) {
  const element = h("span.trigger-words", content);
  return Object.assign(element, { title: element.textContent });
}

export default async function (page) {
  const { names, timezone: zone } = await page.get("/names");
  let [total, chosen] = [0, ""];
  const counted = h("span.muted", { role: "status" });
  const everything = checkbox(h("span"), { onchange: () => drawChanges() });
  const [isEverything, changes] = [everything.firstChild, h("div.row")];
  let drawChanges;

  function rowActions(trigger) {
    const actions = actionsOf(page, trigger, (id) => (id === "delete" && list.clearSelection(), list.refresh()));
    const look = { kind: "quiet", iconOnly: true, small: true };
    const first = PLACES.map((ids) => actions.get(ids.find((id) => actions.has(id))));
    const shown = first.map((action) => h("span.trigger-place", action && actionButton(action, look)));
    return h("div.row", may("act") && shown, menuButton(`Actions for ${trigger.name}`, [...actions.values()], look));
  }

  /** By state, since the API's enable would also resume those that someone paused. */
  async function allThatFit(action) {
    const wanted = { ...filters.values(), limit: MOST_TRIGGERS };
    const states = CHANGES[action].from?.filter((state) => [state, ""].includes(wanted.state)) ?? [wanted.state];
    const found = await Promise.all(states.map((state) => page.get("/names/triggers", { ...wanted, state })));
    return found.flatMap((some) => some.names);
  }

  function bulk(triggers) {
    const picked = JSON.stringify(triggers.map(({ name }) => name));
    if (picked !== chosen) isEverything.checked = false;
    chosen = picked;
    const act = (action) => async () => {
      const fitting = isEverything.checked
        ? await allThatFit(action)
        : triggers.filter((one) => fits(action, one)).map(({ name }) => name);
      if (!fitting.length) return toast(`There is no trigger here to ${action}.`);
      if (!(await change(action, fitting, isEverything.checked))) return;
      [chosen, isEverything.checked] = ["", false];
      list.element.querySelector("input").focus();
      list.clearSelection();
      await (action === "delete" ? list.restart() : list.refresh());
    };
    const isOffered = (action) =>
      isEverything.checked ? may(CHANGES[action].needs) : triggers.some((one) => fits(action, one));
    const draw = ([action, { label, icon, kind }]) => isOffered(action) && button(label, act(action), { icon, kind });
    drawChanges = () => fill(changes, Object.entries(CHANGES).map(draw));
    everything.lastChild.textContent = `Act on all ${number(total)}${filters.isSet() ? " that match" : ""}`;
    return [total > triggers.length && everything, drawChanges()];
  }

  async function load(paging) {
    const wanted = filters.values();
    const asked = [
      page.get("/triggers", { ...wanted, ...paging }),
      page.get("/names/triggers", { ...wanted, limit: 1 }),
    ];
    const [found, matching] = await Promise.all(asked);
    if (JSON.stringify(wanted) === JSON.stringify(filters.values())) {
      total = matching.total;
      fill(counted, total > 0 && plural(total, "trigger"));
    }
    return { ...found, items: found.items.map(steady) };
  }

  const nothing = () =>
    filters.isSet()
      ? empty("No trigger matches", "Try other words, or reset the filters.")
      : empty(
          "No triggers yet",
          "A trigger runs a workflow on an event, a schedule, a poll, a queue, another trigger's run, or by hand.",
          addLink(),
        );
  const byWorkflow = {
    name: "workflow",
    label: "Workflow",
    options: (names.workflows ?? []).map((name) => [name, name]),
  };
  const filters = filterBar(page, [...FILTERS, byWorkflow], () => ((chosen = ""), list.restart()));
  const list = table({
    label: "Triggers",
    key: ({ name }) => name,
    columns: [
      {
        title: "Name",
        class: "trigger-name",
        cell: ({ name }) => h("a.trigger-words", { href: link(name), title: name }, name),
      },
      { title: "State", cell: stateOf },
      { title: "Source", class: "trigger-extra", cell: sourceOf },
      { title: "Workflow", class: "wide-only trigger-workflow", cell: workflowOf },
      { title: "Fires on", class: "fill wide-only", cell: (trigger) => titled(firesOn(trigger)) },
      { title: "Next", class: "trigger-next", cell: (trigger) => nextOf(trigger, zone) },
      { title: "Stop after", class: "trigger-extra", cell: (trigger) => stopAfterOf(trigger) ?? none() },
      { title: "Disable at", class: "trigger-extra", cell: (trigger) => disableAtOf(trigger, zone) ?? none() },
      { title: h("span.unseen", "Actions"), class: "actions", cell: rowActions },
    ],
    load,
    bulk: may("act") && bulk,
    empty: nothing,
  });
  list.element.classList.add("trigger-list");
  await page.poll(list.refresh);
  page.show(
    heading("Triggers", { actions: addLink() }),
    h("div.spread.trigger-filters", filters.element, counted),
    list.element,
  );
}
