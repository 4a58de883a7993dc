// The workflow's inputs, each with where its value comes from.

import { fill, h } from "../core/dom.js";
import { badge, tag } from "../ui/badge.js";
import { jsonLine } from "../ui/code.js";
import { input } from "../ui/field.js";
import { anyValue } from "./controls.js";
import { withErrors } from "./marks.js";
import { isMapping } from "./slot.js";
import { showValue } from "./values.js";

const ORIGINS = {
  trigger: ["busy", "Set here"],
  default: ["plain", "Workflow's default"],
  event: ["plain", "Event's field"],
  missing: ["warn", "Asked for when started by hand"],
};

/** For an input of type string, 42 is text. */
export function inputControl(type, value, change, attributes) {
  const isText = type === "string" && (value === undefined || (typeof value === "string" && /^.+$/.test(value)));
  const oninput = (event) => change(event.target.value || undefined);
  return isText ? input({ value, class: "mono", oninput, ...attributes }) : anyValue(value, change, attributes);
}

function origin({ name, source, value, known, error }, trigger) {
  const [tone, label] = source === "missing" && !trigger.manual ? ["bad", "No value"] : ORIGINS[source];
  const shown = error
    ? h("span.bad.toned", error)
    : known
      ? jsonLine(value)
      : source === "event" && h("code", `event.data.${name}`);
  return [badge(source, { tone, label }), shown];
}

function row(slot, name, value, declared) {
  const from = h("div.form-finding.muted.small");
  slot.form.watch(from, (preview) => {
    const found = preview.inputs.find((one) => one.name === name);
    fill(from, found && origin(found, slot.form.draft.trigger));
  });
  const placeholder =
    declared && ("default" in declared ? showValue(declared.default) : "A value, or {{ a template }}");
  const control = inputControl(declared?.type, value, (changed) => slot.at(name).set(changed), {
    "aria-label": name,
    placeholder,
  });
  const about = h(
    "div",
    h("div.row", h("code", name), tag(declared?.type ?? "not declared")),
    h("p.muted.small", declared?.description),
  );
  const setting = withErrors(
    h("div.field", { "data-title": `Input ${name}` }, control, from),
    slot.at(name).path,
    () => control,
  );
  return h("div.form-input", about, setting);
}

export function inputFields(slot, workflow) {
  const given = new Map(Object.entries(isMapping(slot.value) ? slot.value : {}));
  const declared = new Map(Object.entries(workflow?.inputs ?? {}));
  const rows = [...new Set([...declared.keys(), ...given.keys()])].map((name) =>
    row(slot, name, given.get(name), declared.get(name)),
  );
  const order =
    "An input takes the first of: a value given by hand, the one set here, the event's field of its name, the workflow's default.";
  const about = rows.length
    ? order
    : workflow
      ? "This workflow has no inputs."
      : "Choose a workflow to see its inputs.";
  return withErrors(h("div.stack", { "data-title": "Inputs" }, h("p.muted.small", about), rows), slot.path);
}
