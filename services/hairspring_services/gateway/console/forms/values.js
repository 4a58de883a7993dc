// Values of any type in a text box: what reads as JSON is JSON, and the rest is text.

import { parseJson } from "../core/api.js";

function members(text) {
  try {
    return parseJson(`[${text}]`);
  } catch {
    return null;
  }
}

export function readValue(text) {
  const found = members(text);
  return text === "" ? undefined : found?.length === 1 ? found[0] : text;
}

const isPlain = (value) => typeof value === "string" && !/[\n\r]/.test(value) && readValue(value) === value;

export const showValue = (value) => (value === undefined ? "" : isPlain(value) ? value : JSON.stringify(value));

/** `a, 2, "b, c"` */
export function readList(text) {
  const parts = text.match(/(?:"(?:[^"\\]|\\.)*"|[^,])+/g) ?? [];
  return members(text) ?? parts.map((part) => readValue(part.trim())).filter((value) => value !== undefined);
}

export function showList(values) {
  const bare = values.every((value) => isPlain(value) && !/[,"]|^\s|\s$/.test(value));
  return values.map((value) => (bare ? value : JSON.stringify(value))).join(", ");
}

export const listed = (value) => (value === undefined || value === null ? [] : [value].flat());

/** The value's type, in the words of JSON Schema. */
export function typeOf(value) {
  if (Number.isInteger(value) || JSON.isRawJSON?.(value)) return "integer";
  return value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
}

export const isOfType = (value, type) => typeOf(value) === type || (type === "number" && typeOf(value) === "integer");
