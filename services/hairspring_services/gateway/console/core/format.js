// Numbers, durations and instants as text.

const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const UNITS = [
  ["d", 86400],
  ["h", 3600],
  ["m", 60],
  ["s", 1],
];

export const number = (value) => whole.format(value);
export const compact = (value) => short.format(value);
export const plural = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;

/** "not_started" as "Not started". */
export const words = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");

/** Whole seconds in their largest units: "3h 20m". */
export function span(seconds, units = 2) {
  const first = UNITS.findIndex(([, size]) => seconds >= size);
  if (first < 0) return "0s";
  const parts = UNITS.slice(first, first + units).map(([unit, size]) => {
    const count = Math.floor(seconds / size);
    seconds -= count * size;
    return count && `${count}${unit}`;
  });
  return parts.filter(Boolean).join(" ");
}

export function duration(ms) {
  if (ms < 1000) return `${Math.max(0, Math.round(ms))}ms`;
  return ms < 10000 ? `${Number((ms / 1000).toFixed(1))}s` : span(ms / 1000);
}

const formats = new Map();

/** "Mon, 4 Jan 2027, 21:30:05 UTC", in the browser's zone unless one is given. */
export function exact(instant, timeZone) {
  if (!formats.has(timeZone)) {
    const date = { weekday: "short", day: "numeric", month: "short", year: "numeric" };
    const time = { hour: "2-digit", minute: "2-digit", second: "2-digit", timeZoneName: "short" };
    formats.set(timeZone, new Intl.DateTimeFormat("en-GB", { ...date, ...time, timeZone }));
  }
  return formats.get(timeZone).format(new Date(instant));
}
