import { h, svg } from "../core/dom.js";
import { words } from "../core/format.js";
import { toneOf } from "../ui/badge.js";
import { icon } from "../ui/icon.js";
import { layers } from "./layers.js";

const [WIDTH, HEIGHT, ACROSS, DOWN] = [164, 48, 200, 60];
const ICONS = { succeeded: "check", failed: "close", stopped: "stop", running: "play", waiting: "clock", skipped: "right" };

export const stateIcon = (state) => h(`span.runs-state.${toneOf(state)}`, icon(ICONS[state] ?? "more"));

function edges(slot, column) {
  const [x, y] = [column * ACROSS, slot.row * DOWN + HEIGHT / 2];
  const [start, middle] = [x - ACROSS + WIDTH, x - (ACROSS - WIDTH) / 2];
  return slot.from.map((source) => {
    const from = source.row * DOWN + HEIGHT / 2;
    return `M${start} ${from}C${middle} ${from} ${middle} ${y} ${x} ${y}${slot.id ? "m-4 -3l4 3l-4 3" : `h${WIDTH}`}`;
  });
}

export function graph(steps, chosen, choose) {
  const { columns, rows } = layers(steps);
  const byId = new Map(steps.map((step) => [step.id, step]));
  function node(slot, column) {
    const step = byId.get(slot.id);
    return h(
      `button.runs-node.${toneOf(step.state)}`,
      {
        type: "button",
        class: step.in_finally && "finally",
        title: step.id,
        "aria-pressed": step.id === chosen,
        onclick: () => choose(step.id),
        style: { left: `${column * ACROSS}px`, top: `${slot.row * DOWN}px`, width: `${WIDTH}px`, height: `${HEIGHT}px` },
      },
      stateIcon(step.state),
      h("span", h("strong.clip", step.id), h("span.clip.muted.small", `${words(step.state)} · ${step.in_finally ? "finally" : step.kind}`)),
    );
  }
  const [width, height] = [(columns.length - 1) * ACROSS + WIDTH, (rows - 1) * DOWN + HEIGHT];
  const lines = columns.flatMap((slots, column) => slots.flatMap((slot) => edges(slot, column)));
  return h(
    "div.runs-graph",
    { style: { width: `${width}px`, height: `${height}px` } },
    svg("svg", { width, height, "aria-hidden": true }, svg("path", { d: lines.join("") })),
    columns.map((slots, column) => slots.map((slot) => slot.id && node(slot, column))),
  );
}
