// What the JSON Schema of definitions allows in one place.

import { isOfType } from "./values.js";

// The schema sorts keywords by the alphabet. These have an order of their own.
const ORDER = [
  "mon tue wed thu fri sat sun",
  "first second third fourth last",
  "urgent normal low",
  "run_failed run_expired run_succeeded trigger_paused trigger_overdue",
].flatMap((line) => line.split(" "));
const rank = (keyword) => (ORDER.includes(keyword) ? ORDER.indexOf(keyword) : ORDER.length);

export class Shape {
  #definitions;

  constructor(schema, definitions) {
    this.#definitions = definitions;
    const resolve = (one) => (one.$ref ? definitions[one.$ref.split("/").at(-1)] : one);
    const spread = (one) => one.anyOf?.flatMap(spread) ?? [resolve(one)];
    this.choices = spread(schema).filter((one) => one.type !== "null");
    this.default = schema.default ?? undefined;
    this.keywords = this.choices.flatMap((one) => one.enum ?? []).sort((a, b) => rank(a) - rank(b));
    this.struct = this.choices.find((one) => one.properties);
    this.list = this.choices.find((one) => one.type === "array");
    this.mapping = this.choices.find((one) => one.type === "object" && !one.properties);
    this.scalars = this.choices.filter((one) => !["array", "object"].includes(one.type));
    this.isAnything = this.choices.some((one) => !one.type && !one.enum);
    this.expected = this.scalars.find((one) => one.description)?.description ?? "";
  }

  takes = (type) => this.choices.some((one) => one.type === type);
  fits = (value) => this.isAnything || this.choices.some((one) => isOfType(value, one.enum ? "string" : one.type));

  get keys() {
    return Object.keys(this.struct.properties);
  }

  member = (key) => new Shape(this.struct.properties[key], this.#definitions);
  requires = (key) => this.struct.required.includes(key);

  /** Of a list's items, or a mapping's values. */
  inside = (collection) => new Shape(collection.items ?? collection.additionalProperties ?? {}, this.#definitions);
}
