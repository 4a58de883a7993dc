import { path } from "../core/api.js";
import { h } from "../core/dom.js";
import { may } from "../core/session.js";
import { badge, tag, toneOf } from "../ui/badge.js";
import { button } from "../ui/button.js";
import { jsonLine } from "../ui/code.js";
import { filterBar } from "../ui/filters.js";
import { heading, none } from "../ui/layout.js";
import { empty } from "../ui/states.js";
import { table } from "../ui/table.js";
import { elapsed, relativeTime } from "../ui/time.js";
import { STATES, actOnMatching, selectionButtons } from "./actions.js";
import { reason } from "./reason.js";

export const styles = [new URL("runs.css", import.meta.url)];

const MOST_PIPS = 24;

function progress({ steps }) {
  if (!steps) return none();
  const done = steps.filter((step) => ["succeeded", "skipped"].includes(step.state)).length;
  const label = `${done} of ${steps.length} steps done`;
  if (steps.length > MOST_PIPS) return h("span.muted", { title: label }, `${done} of ${steps.length}`);
  const pips = steps.map((step) => h(`i.${toneOf(step.state)}`, { title: `${step.id}: ${step.state}` }));
  return h("span.runs-pips", { role: "img", "aria-label": label }, pips);
}

function detail(run) {
  const tags = [run.mode === "test" && "test", run.backfill && "backfill", run.key].filter(Boolean).map((text) => [tag(text), " "]);
  if (run.reason) return [tags, h("span.muted", { title: run.reason }, reason(run.reason.slice(0, 400)))];
  return [tags, Object.keys(run.inputs ?? {}).length > 0 && jsonLine(run.inputs)];
}

const COLUMNS = [
  { title: "Run", cell: (run) => h("a.mono", { href: path`#/runs/${run.id}`, "aria-label": run.id }, h("span.wide-only", run.id.slice(0, -6)), run.id.slice(-6)) },
  { title: "State", cell: (run) => badge(run.state) },
  { title: "Trigger", cell: (run) => h("a.clip.plain-link", { href: path`#/triggers/${run.trigger}` }, run.trigger) },
  { title: "Steps", class: "wide-only", cell: progress },
  { title: "Reason or inputs", class: "fill wide-only runs-detail", cell: detail },
  { title: "Fired", class: "number wide-only", cell: (run) => relativeTime(run.created_at) },
  { title: "Duration", class: "number wide-only", cell: (run) => elapsed(run.started_at, run.finished_at) },
];

export default async function (page) {
  function filtered() {
    onAll.hidden = !filters.isSet() || !may("act");
    return list.restart();
  }
  const filters = filterBar(page, [{ name: "trigger", label: "Trigger's name" }, { name: "state", label: "State", options: STATES }], filtered);
  const acted = () => (list.clearSelection(), list.refresh());
  const list = table({
    label: "Runs",
    columns: COLUMNS,
    key: (run) => run.id,
    load: (paging) => page.get("/runs", { ...filters.values(), ...paging }),
    bulk: may("act") && ((runs) => selectionButtons(runs, acted)),
    empty: () =>
      filters.isSet()
        ? empty("No runs match", filters.values().trigger && "The trigger's name must be given in full.")
        : empty("No runs yet", "A run appears here each time a trigger fires.", h("a.button", { href: "#/triggers" }, "See the triggers")),
  });
  const onAll = button("Act on all that match…", async () => (await actOnMatching(filters.values())) && acted(), {
    hidden: !filters.isSet() || !may("act"),
  });
  await page.poll(list.refresh, 2000);
  page.show(heading("Runs"), h("div.spread", filters.element, onAll), list.element);
}
