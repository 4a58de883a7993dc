// Line icons on a grid of 16.

import { svg } from "../core/dom.js";

const RING = "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2z";
const PATHS = {
  overview: "M1.5 8.5h3l2-5.5 3 10 2-4.5h3",
  trigger: "M9 1.5 3.5 9H8l-1 5.5L12.5 7H8z",
  workflow: "M2 2.5h5v4H2zM9 9.5h5v4H9zM4.5 6.5v5H9",
  play: "M4.5 2.8v10.4L13 8z",
  events: "M8 7.5v1M5.2 5a4.2 4.2 0 0 0 0 6M10.8 5a4.2 4.2 0 0 1 0 6M3 3a7.2 7.2 0 0 0 0 10M13 3a7.2 7.2 0 0 1 0 10",
  plan: "M3.5 1.5h6l3 3v10h-9zM6 7h4M8 5v4M6 11.5h4",
  queue: "M2.5 4h11M2.5 8h11M2.5 12h7",
  worker: "M2 2.5h12v4.5H2zM2 9h12v4.5H2zM4.5 4.8h.5M4.5 11.2h.5",
  calendar: "M2.5 3.5h11v10h-11zM2.5 6.8h11M5.5 2v2.5M10.5 2v2.5",
  key: "M5 8a3 3 0 1 0 0 6 3 3 0 0 0 0-6zM7.2 8.8 13.5 2.5M11 5l2 2",
  leave: "M6.5 2.5h-4v11h4M6.5 8H14M11 5l3 3-3 3",
  pause: "M5.5 3v10M10.5 3v10",
  resume: "M3.5 3v10M7 3.2v9.6L13.5 8z",
  test: "M5.5 2h5M6.5 2v4.3l-3.7 6.2a1 1 0 0 0 .9 1.5h8.6a1 1 0 0 0 .9-1.5L9.5 6.3V2M4.5 10h7",
  stop: "M3.5 3.5h9v9h-9z",
  retry: "M13.3 9A5.4 5.4 0 1 1 12 4.4l1.5 1.4M13.5 2.5v3.3h-3.3",
  undo: "M5.5 3 2.5 6l3 3M2.5 6H10a3.5 3.5 0 0 1 0 7H6",
  plus: "M8 3v10M3 8h10",
  close: "M4 4l8 8M12 4l-8 8",
  check: "M3 8.5l3.3 3.3L13 4.5",
  copy: "M5.5 5.5h8v8h-8zM10.5 3v-.5h-8v8H3",
  edit: "M2.5 13.5l.7-3L11 2.7 13.3 5l-7.8 7.8z",
  trash: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.3 10.3l3.2 3.2",
  left: "M10 3.5 5.5 8l4.5 4.5",
  right: "M6 3.5 10.5 8 6 12.5",
  down: "M3.5 6 8 10.5 12.5 6",
  more: "M3 8h.5M7.75 8h.5M12.5 8h.5",
  clock: `${RING}M8 5v3.2l2 1.3`,
  info: `${RING}M8 7.5V11M8 5.2v.1`,
  warning: "M8 2.2 14.2 13.2H1.8zM8 6.5v3M8 11.3v.1",
};

export const icon = (name) => svg("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": true }, svg("path", { d: PATHS[name] }));
