// The overview's headline numbers and charts.

import { compact, duration, number, plural } from "../core/format.js";
import { figures } from "../ui/layout.js";
import { chart } from "./chart.js";

const percent = (share) => `${Math.round(100 * share)}%`;
const lag = (seconds) => (seconds ? duration(1000 * seconds) : "0");
const level = (name, tone, field) => ({ name, tone, value: (sample) => sample[field] });
const rate = (name, tone, field) => ({ name, tone, value: (sample) => (60 * sample[field]) / sample.seconds });

export const charts = () =>
  [
    { title: "Events", unit: "a minute", least: 2, series: [rate("Evaluated", "busy", "events")] },
    { title: "Runs", unit: "a minute", least: 2, series: [rate("Fired", "busy", "fired"), rate("Succeeded", "good", "succeeded")] },
    { title: "Failures", least: 2, bars: true, absent: "None in this period", series: [level("Failed", "bad", "failed"), level("Expired", "warn", "expired")] },
    { title: "Backlog", least: 2, series: [level("Events", "warn", "unread"), level("Runs", "busy", "unfinished")] },
    { title: "Lag", least: 1, format: lag, series: [level("Oldest unread event", "warn", "lag")] },
    {
      title: "Shared limits",
      least: 1,
      format: percent,
      absent: "No shared limit is set",
      series: [level("Concurrency", "busy", "concurrency_used"), level("Rate", "warn", "rate_used")],
    },
  ].map((options) => chart({ format: compact, ...options }));

function limitFigure(limits) {
  const [fullest] = limits.toSorted((a, b) => b.used / b.limit - a.used / a.limit);
  if (!fullest) return { label: "Shared limits", value: "–", note: "none is set" };
  const { name, used, limit } = fullest;
  const what = name === "concurrency" ? "at once" : `starts ${name.replace("_", " ")}`;
  return { label: "Shared limits", value: percent(used / limit), note: `${number(used)} of ${number(limit)} ${what}`, tone: used >= limit && "warn" };
}

export function headlines(overview) {
  const total = (field) => overview.samples.reduce((sum, sample) => sum + sample[field], 0);
  const [succeeded, failed] = [total("succeeded"), total("failed")];
  const failing = failed ? `${Number(((100 * failed) / (succeeded + failed)).toPrecision(2))}% of those that ran` : "in this period";
  return figures([
    { label: "Events", value: number(total("events")), note: "in this period", href: "#/events" },
    { label: "Succeeded", value: number(succeeded), note: `${plural(total("fired"), "run")} fired`, href: "#/runs?state=succeeded" },
    { label: "Failed", value: number(failed), note: failing, tone: failed && "bad", href: "#/runs?state=failed" },
    { label: "Unfinished runs", value: number(overview.unfinished), note: "right now" },
    { label: "Lag", value: lag(overview.lag), note: plural(overview.unread, "unread event"), tone: overview.lag > 10 && "warn" },
    limitFigure(overview.limits),
  ]);
}
