// The fields for any option, chosen by its shape in the schema. A new option of the language needs nothing here.

import { fill, h } from "../core/dom.js";
import { checkbox, field } from "../ui/field.js";
import { panelList, severalOf, valueList, valueMapping } from "./collections.js";
import { conditionBuilder } from "./condition.js";
import { chips, control, unfinished } from "./controls.js";
import { REQUIRED, answering, withErrors } from "./marks.js";
import { isMapping } from "./slot.js";
import { wordingOf } from "./wording.js";

const MOST_CHIPS = 24;

export const grid = (...children) => h("div.form-grid", children);

/** A docstring, with its `code`. */
export const prose = (text) =>
  text &&
  h(
    "p.muted.small",
    text.split("`").map((part, index) => (index % 2 ? h("code", part) : part)),
  );

export function labelled(slot, wording, element) {
  const result = answering(field(wording.label, element, { hint: wording.hint }), slot.path);
  if (wording.required) {
    element.ariaRequired = true;
    result.firstChild.classList.add("form-needed");
  }
  result.classList.toggle("form-wide", Boolean(wording.wide || wording.long));
  return Object.assign(result, {
    fault: () => unfinished(result) || (wording.required && slot.parent.isSet && !slot.isSet && REQUIRED),
  });
}

/** The fields of some of a mapping's options: by default, all. Keys that the schema lacks are passed over. */
export function fields(slot, shape, keys = shape.keys, { required = [] } = {}) {
  const draw = (key) => option(slot.at(key), shape.member(key), required.includes(key) || shape.requires(key));
  return keys.filter((key) => shape.keys.includes(key)).map(draw);
}

export const except = (shape, ...keys) => shape.keys.filter((key) => !keys.flat().includes(key));

/** Fields that belong together, with a line for a problem between them. */
export const together = (slot, title, ...children) =>
  withErrors(h("div.stack.form-wide", { "data-title": title }, children), slot.path);

/** An optional mapping, behind a checkbox. What was typed comes back if it is ticked again. */
export function group(slot, shape, keys = shape.keys) {
  const wording = wordingOf(slot.path);
  const [details, inner] = [h("div.form-details"), slot.parent.at(slot.key, {})];
  let aside = {};
  const draw = () => fill(details, slot.isSet && grid(fields(inner, shape, keys)));
  function onchange({ target: { checked } }) {
    if (!checked) aside = slot.value;
    slot.set(checked ? aside : undefined);
    draw();
  }
  draw();
  const about = prose(wording.hint ?? shape.struct.description);
  const head = h("div.form-switch", checkbox(wording.label, { checked: slot.isSet, onchange }), about);
  return Object.assign(together(slot, wording.label, head, details), { role: "group", ariaLabel: wording.label });
}

/** True, false, or where the shape allows it a mapping, which means true with details. */
function toggle(slot, shape, wording) {
  const details = h("div.form-details");
  const plain = (on) => (on === (shape.default ?? false) ? undefined : on);
  const inner = slot.parent.at(slot.key, plain(true));
  const draw = (on) => fill(details, on && shape.struct && grid(fields(inner, shape)));
  const onchange = (event) => (slot.set(plain(event.target.checked)), draw(event.target.checked));
  const checked = Boolean(slot.value ?? shape.default);
  draw(checked);
  return together(slot, wording.label, h("div.form-switch", checkbox(wording.label, { checked, onchange })), details);
}

export function option(slot, shape, required = false) {
  const wording = { ...wordingOf(slot.path), required };
  const single = () =>
    labelled(
      slot,
      wording,
      control(slot.form, shape, wording, slot.value, (value) => slot.set(value)),
    );
  if (shape.isAnything || (slot.isSet && !shape.fits(slot.value))) return single();
  if (shape.takes("boolean") && shape.scalars.length === 1) return toggle(slot, shape, wording);
  if (shape.struct) return group(slot, shape);
  if (slot.key === "when") return conditionBuilder(slot, wording.label);
  if (shape.mapping && (!shape.list || isMapping(slot.value))) return valueMapping(slot, shape, wording);
  if (!shape.list) return single();
  const item = shape.inside(shape.list);
  if (item.struct) return panelList(slot, wording, (place) => grid(fields(place, item)));
  const known = item.keywords.length
    ? [...new Set([...item.keywords, ...shape.keywords])]
    : (slot.form.names[wording.names] ?? []);
  return known.length && known.length <= MOST_CHIPS
    ? severalOf(slot, shape, wording, known)
    : valueList(slot, shape, wording);
}

/**
 * A choice between options of `slot` that exclude each other. Each way is {label, keys, draw(), start}: the first whose
 * first key is set is chosen. What was typed for one way is put aside, and comes back if that way is chosen again.
 */
export function oneOf(slot, label, ways, { first, fallback = ways[0], onChoose } = {}) {
  const body = h("div.stack");
  const aside = new Map();
  let current = first || (ways.find((way) => way.keys.length && slot.at(way.keys[0]).isSet) ?? fallback);
  function begin() {
    if (current.start && !slot.at(current.keys[0]).isSet) slot.at(current.keys[0]).set(current.start);
    fill(body, current.draw());
  }
  function choose([way]) {
    const leaving = current.keys.filter((key) => !way.keys.includes(key) || key === current.keys[0]);
    aside.set(
      current,
      leaving.map((key) => [key, slot.at(key).value]),
    );
    for (const key of leaving) slot.at(key).set(undefined);
    for (const [key, value] of aside.get(way) ?? []) slot.at(key).set(value);
    current = way;
    begin();
    onChoose?.();
  }
  begin();
  const choices = chips(
    ways.map((way) => [way, way.label]),
    [current],
    choose,
    "radio",
  );
  return h("div.stack.form-wide", Object.assign(choices, { role: "radiogroup", ariaLabel: label }), body);
}

/** The way of `oneOf` in which `key` is given. `draw(slot, shape)` replaces the plain fields of a mapping. */
export function way(slot, shape, key, label, { keys = [], draw } = {}) {
  const member = shape.member(key);
  if (!member.struct)
    return { label, keys: [key, ...keys], draw: () => grid(fields(slot, shape, [key, ...keys], { required: [key] })) };
  const place = slot.at(key, {});
  const plain = () => [prose(member.struct.description), member.keys.length > 0 && grid(fields(place, member))];
  return { label, keys: [key, ...keys], start: {}, draw: () => together(place, label, (draw ?? plain)(place, member)) };
}

/** Options that few need, folded away unless one of them is set. */
export function more(title, slot, shape, keys) {
  const open = keys.some((key) => slot.at(key).isSet);
  return h("details.form-more.form-wide", { open }, h("summary", title), grid(fields(slot, shape, keys)));
}
