import { path } from "../core/api.js";
import { h, redraw } from "../core/dom.js";
import { plural } from "../core/format.js";
import { go } from "../core/router.js";
import { badge, tag } from "../ui/badge.js";
import { copyButton } from "../ui/button.js";
import { jsonLine, jsonView } from "../ui/code.js";
import { card, facts, heading } from "../ui/layout.js";
import { notice } from "../ui/states.js";
import { plainTable } from "../ui/table.js";
import { elapsed, relativeTime } from "../ui/time.js";
import { UNFINISHED, runButtons } from "./actions.js";
import { graph } from "./graph.js";
import { reason } from "./reason.js";
import { channelsCard } from "./records.js";
import { stepView } from "./step.js";
import { timeline } from "./timeline.js";

export const styles = [new URL("runs.css", import.meta.url)];

const SOURCES = { manual: "Given by hand", trigger: "The trigger", default: "The workflow's default", event: "The event" };

function why(run) {
  if (!run.reason) return null;
  const lead = { pending: "Not started", running: "Waiting", paused: "Paused" }[run.state] ?? "Ended";
  return notice({ failed: "bad", expired: "bad", stopped: "plain", skipped: "plain" }[run.state] ?? "warn", h("strong", `${lead}: `), reason(run.reason), " · ", h("a", { href: path`#/why/${run.id}?kind=run` }, "Why?"));
}

const summary = (run) =>
  facts([
    ["Trigger", h("a", { href: path`#/triggers/${run.trigger}` }, run.trigger)],
    ["Workflow", h("a", { href: path`#/workflows?open=${run.workflow}` }, run.workflow)],
    ["Key", run.key],
    ["Scheduled for", run.scheduled_for && relativeTime(run.scheduled_for)],
    ["Fired", relativeTime(run.created_at)],
    ["Started", run.started_at && relativeTime(run.started_at)],
    ["Finished", run.finished_at && relativeTime(run.finished_at)],
    ["Duration", run.started_at && elapsed(run.started_at, run.finished_at)],
  ]);

function inputsCard([inputs, sources]) {
  const names = Object.keys(inputs ?? {});
  if (!names.length) return card("Inputs", h("p.muted", "This run has no inputs."));
  const columns = [
    { title: "Name", cell: (name) => name },
    { title: "Value", class: "fill", cell: (name) => jsonLine(inputs[name]) },
    { title: "From", cell: (name) => h("span.muted", SOURCES[sources[name]] ?? sources[name]) },
  ];
  const actions = copyButton(() => JSON.stringify(inputs, null, 2), "Copy the inputs");
  return card("Inputs", plainTable("Inputs", columns, names), { flush: true, actions });
}

function eventCard([id, event, events]) {
  const actions = id && event?.topic && h("a", { href: path`#/why/${id}?kind=event&topic=${event.topic}` }, "What else it fired");
  return (events || event) && card(events ? plural(events.length, "event") : "Event", jsonView(events ?? event), { actions });
}

const mostTelling = (steps) =>
  ["failed", "running", "waiting", "stopped"].map((state) => steps.find((step) => step.state === state)).find(Boolean) ??
  steps.findLast((step) => step.state === "succeeded" && !step.in_finally) ??
  steps[0];

/** Scrolls a box, and not the page, until its chosen step is in sight. */
function reveal(box) {
  const [outer, inner] = [box, box.querySelector("[aria-pressed=true]")].map((element) => element.getBoundingClientRect());
  const by = (start, end) => (inner[start] < outer[start] || inner[end] > outer[end] ? (inner[start] + inner[end] - outer[start] - outer[end]) / 2 : 0);
  box.scrollBy(by("left", "right"), by("top", "bottom"));
}

export default async function (page) {
  const { id } = page.params;
  const [top, said, overall, drawing, times, channels, inputs, event] = Array.from({ length: 8 }, () => h("div"));
  const detail = h("section.card.stack", { "aria-label": "The chosen step" });
  let run;
  let latest = 0;

  function choose(step) {
    page.setQuery({ step });
    draw();
    [drawing, times].forEach(reveal);
  }

  function draw() {
    const isOver = !UNFINISHED.includes(run.state);
    const steps = run.steps.map((step) => (isOver && step.state === "pending" ? { ...step, state: "not_run" } : step));
    const chosen = steps.find((step) => step.id === page.query.step) ?? mostTelling(steps);
    const states = steps.map((step) => step.state);
    const beside = [badge(run.state), run.mode === "test" && tag("test"), run.backfill && tag("backfill"), h("span.runs-copy", copyButton(id, "Copy the id"))];
    const after = (action) => (action === "rollback" ? go("#/runs") : refresh());
    redraw(top, [run.state, states], () => heading(id, { back: ["Runs", "#/runs"], beside, actions: runButtons(run, after) }));
    redraw(said, [run.state, run.reason], () => why(run));
    redraw(overall, [run.started_at, run.finished_at], () => card(null, summary(run)));
    redraw(drawing, [states, chosen.id], () => graph(steps, chosen.id, choose));
    redraw(times, [states, chosen.id, run.finished_at ?? Date.now()], () => timeline(run, Date.now(), chosen.id, choose));
    redraw(detail, chosen, () => stepView(page, chosen));
    redraw(channels, run.records, channelsCard);
    redraw(inputs, [run.inputs, run.input_sources], inputsCard);
    redraw(event, [run.event_id, run.event, run.events], eventCard);
  }

  async function refresh() {
    const mine = ++latest;
    const found = await page.get(path`/runs/${id}`);
    if (mine !== latest) return;
    run = found;
    draw();
  }

  await page.poll(refresh, () => (UNFINISHED.includes(run.state) ? 1000 : 10000));
  drawing.className = "runs-canvas";
  times.className = "runs-times";
  page.setTitle(`${run.trigger} · Run ${id}`);
  page.show(top, said, overall, drawing, h("div.columns.runs-halves", h("div.stack", card("Timeline", times), channels, inputs, event), detail));
  [drawing, times].forEach(reveal);
}
