// A chart over time. It stretches to its box, so only the marks are SVG; labels are ordinary text.

import { fill, h, svg } from "../core/dom.js";

const [WIDTH, HEIGHT] = [1000, 100];
const clock = new Intl.DateTimeFormat("en-GB", { hour: "2-digit", minute: "2-digit" });
const weekday = new Intl.DateTimeFormat("en-GB", { weekday: "short", hour: "2-digit", minute: "2-digit" });
const precise = new Intl.DateTimeFormat("en-GB", { weekday: "short", hour: "2-digit", minute: "2-digit", second: "2-digit" });

/** A round number, with a round half, that is not below `value`. */
function ceiling(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 3, 4, 6, 8, 10].find((factor) => factor * power >= value);
}

/** The stretches of neighbouring points that have a value. */
function stretches(points, reach) {
  const found = [];
  for (const point of points.filter(({ value }) => value !== null)) {
    if (point.x - found.at(-1)?.at(-1).x <= reach) found.at(-1).push(point);
    else found.push([point]);
  }
  return found;
}

/**
 * Each of `series` is {name, tone, value(sample)}. `least` is the lowest top of the scale, and `bars` stacks bars
 * in place of lines. `absent` is said when no sample has a value. Gives {element, update(overview)}.
 */
export function chart({ title, unit, series, format, least, bars, absent }) {
  const marks = svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", "aria-hidden": true });
  const [scale, times, note] = [h("div.overview-scale"), h("div.overview-times"), h("p.overview-absent.muted")];
  const cursor = h("div.overview-cursor", { hidden: true });
  const tip = h("div.overview-tip", { hidden: true, role: "status" });
  let samples = [];
  let [xOf, pointed] = [null, null];

  function point(index) {
    const sample = samples[index];
    pointed = sample?.at;
    cursor.hidden = tip.hidden = !sample;
    if (!sample) return;
    plot.style.setProperty("--at", `${(100 * xOf(sample)) / WIDTH}%`);
    tip.classList.toggle("before", xOf(sample) > WIDTH / 2);
    const line = ({ name, tone, value }) => value(sample) !== null && h("div.spread", h(`span.overview-key.${tone}`, name), h("strong", format(value(sample))));
    fill(tip, h("div.muted", precise.format(new Date(sample.at))), series.map(line));
  }
  const pointedIndex = () => samples.findIndex((sample) => sample.at === pointed);
  function onpointermove(event) {
    const box = plot.getBoundingClientRect();
    const distances = samples.map((sample) => Math.abs(xOf(sample) - ((event.clientX - box.left) / box.width) * WIDTH));
    point(distances.indexOf(Math.min(...distances)));
  }
  function onkeydown(event) {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (move) point(Math.max(0, Math.min(samples.length - 1, pointedIndex() + move)));
  }
  const [onfocus, leave] = [() => pointed ?? point(samples.length - 1), () => point(-1)];
  const plot = h(
    "div.overview-plot",
    { tabindex: 0, role: "group", "aria-label": `${title}: a chart. The arrow keys read its values.`, onpointermove, onkeydown, onfocus, onblur: leave, onpointerleave: leave },
    [marks, cursor, tip, note],
  );

  function drawBars(yOf, width) {
    const below = samples.map(() => 0);
    return series.map(({ tone, value }) => {
      const shapes = samples.map((sample, index) => {
        const [bottom, top] = [yOf(below[index]), yOf((below[index] += value(sample)))];
        return top < bottom ? `M${xOf(sample) - width / 2} ${bottom}V${top}h${width}V${bottom}z` : "";
      });
      return svg(`path.bar.${tone}`, { d: shapes.join("") });
    });
  }

  function drawLines(yOf, reach) {
    return series.flatMap(({ tone, value }) =>
      stretches(samples.map((sample) => ({ x: xOf(sample), value: value(sample) })), reach).flatMap((points) => {
        const d = `M${points.map(({ x, value }) => `${x} ${yOf(value)}`).join("L")}h0`;
        return [svg(`path.area.${tone}`, { d: `${d}V${HEIGHT}H${points[0].x}z` }), svg(`path.line.${tone}`, { d })];
      }),
    );
  }

  function update({ at, period, step, samples: fresh }) {
    samples = fresh;
    const start = Date.parse(at) - period * 1000;
    const width = (WIDTH * step) / period;
    xOf = (sample) => Math.min(WIDTH, ((Date.parse(sample.at) - start) / (period * 1000)) * WIDTH + width / 2);
    const values = samples.map((sample) => series.map(({ value }) => value(sample)));
    const top = ceiling(Math.max(least, ...(bars ? values.map((row) => row.reduce((a, b) => a + b)) : values.flat())));
    const yOf = (value) => HEIGHT * (1 - value / top);
    fill(marks, bars ? drawBars(yOf, 0.75 * width) : drawLines(yOf, 1.5 * width));
    fill(scale, [top, top / 2, 0].map((value) => h("span", format(value))));
    const label = (part) => (period > 3600 ? weekday : clock).format(start + part * period * 1000);
    fill(times, h("span", label(0)), h("span", label(0.5)), h("span", "now"));
    const isBlank = values.flat().every((value) => (bars ? !value : value === null));
    note.textContent = !samples.length ? "No samples yet" : isBlank ? absent : "";
    point(pointedIndex());
  }

  const legend = series.length > 1 && h("div.row.muted.small", series.map(({ name, tone }) => h(`span.overview-key.${tone}`, name)));
  const header = h("header.spread", h("h2", title, unit && h("span.muted.small", ` ${unit}`)), legend);
  return { element: h("section.card", header, h("div.overview-chart", scale, plot, times)), update };
}
