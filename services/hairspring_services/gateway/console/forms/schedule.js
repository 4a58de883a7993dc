// The schedule builder.

import { fill, h } from "../core/dom.js";
import { exact } from "../core/format.js";
import { except, fields, grid, more, oneOf, way } from "./options.js";

function monthly(slot, shape) {
  const byKind = {
    label: "On a kind of day",
    keys: ["nth", "of"],
    draw: () => grid(fields(slot, shape, ["nth", "of"], { required: ["nth", "of"] })),
  };
  return [
    oneOf(slot, "Day", [way(slot, shape, "day", "On a date"), byKind]),
    grid(fields(slot, shape, except(shape, "day", "nth", "of"))),
  ];
}

export function scheduleBuilder(slot, shape) {
  const plain = (place, member) => grid(fields(place, member));
  const ways = [
    way(slot, shape, "every", "Interval", { keys: ["between", "weekdays"] }),
    way(slot, shape, "daily", "Daily", { draw: plain }),
    way(slot, shape, "weekly", "Weekly", { draw: plain }),
    way(slot, shape, "monthly", "Monthly", { draw: monthly }),
    way(slot, shape, "at", "Once"),
    way(slot, shape, "cron", "Cron"),
    way(slot, shape, "rrule", "RRULE"),
  ];
  // Where the preview is not beside the builder, its gist is.
  const gist = h("p.form-gist");
  slot.form.watch(gist, ({ schedule }) => {
    const next = schedule?.firings[0];
    fill(
      gist,
      schedule && h("strong", schedule.words),
      next && h("span.muted", `Next: ${exact(next, schedule.timezone)}`),
    );
  });
  return [
    oneOf(slot, "Form of schedule", ways),
    grid(fields(slot, shape, ["timezone"])),
    gist,
    more("Start, end, spread and downtime", slot, shape, except(shape, "timezone", ...ways.map(({ keys }) => keys))),
  ];
}
