// What a queue's pace means for its items.

import { h } from "../core/dom.js";
import { number } from "../core/format.js";
import { badge } from "../ui/badge.js";
import { none } from "../ui/layout.js";
import { countdown } from "../ui/time.js";

export const ITEM_STATES = ["new", "deferred", "in_progress", "succeeded", "failed"];

export function slaBadge({ forecast }) {
  if (!forecast) return none();
  if (forecast.overdue) return badge("overdue", { tone: "bad", label: `${number(forecast.overdue)} overdue` });
  if (forecast.at_risk) return badge("at_risk", { tone: "warn", label: `${number(forecast.at_risk)} at risk` });
  return badge("on_time", { tone: "good" });
}

export function clears({ forecast, items }) {
  if (!forecast || !(items.new + items.in_progress)) return none();
  return forecast.clears_at ? countdown(forecast.clears_at) : h("span.muted", "Not moving");
}
