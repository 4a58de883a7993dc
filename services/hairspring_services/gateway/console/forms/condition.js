// The condition builder. Under each test it shows what the sample event holds.

import { fill, h } from "../core/dom.js";
import { badge } from "../ui/badge.js";
import { jsonLine } from "../ui/code.js";
import { checkbox, input, select } from "../ui/field.js";
import { addButton, removeButton } from "./collections.js";
import { findingOf, toTree, toWhen } from "./condition-tree.js";
import { anyValue } from "./controls.js";
import { withErrors } from "./marks.js";
import { isMapping } from "./slot.js";
import { listed, readList, readValue, showList, showValue } from "./values.js";

const VALUE = { read: readValue, show: showValue, example: "Value" };
const LIST = {
  read: (text) => (text ? readList(text) : undefined),
  show: (value) => showList(listed(value)),
  example: "a, b, c",
};
const TEXT = {
  read: (text) => text || undefined,
  show: (value) => (typeof value === "string" ? value : showValue(value)),
  example: "Text",
};

// A test that ends in =true or =false takes no value from the user.
const TESTS = new Map([
  ["eq", ["is", VALUE]],
  ["ne", ["is not", VALUE]],
  ["gt", ["is more than", VALUE]],
  ["gte", ["is at least", VALUE]],
  ["lt", ["is less than", VALUE]],
  ["lte", ["is at most", VALUE]],
  ["in", ["is one of", LIST]],
  ["not_in", ["is none of", LIST]],
  ["contains", ["contains", VALUE]],
  ["not_contains", ["does not contain", VALUE]],
  ["contains_all", ["contains all of", LIST]],
  ["starts_with", ["starts with", TEXT]],
  ["ends_with", ["ends with", TEXT]],
  ["matches", ["matches", { ...TEXT, example: "RE2 pattern" }]],
  ["size", ["has the size", { ...VALUE, example: '3, or {"gte": 1}' }]],
  ["exists=true", ["exists"]],
  ["exists=false", ["does not exist"]],
  ["present=true", ["is not empty"]],
  ["present=false", ["is empty or absent"]],
]);
const GROUPS = { all: "All of these hold", any: "Any of these holds", not: "Not all of these hold" };

function testControls(node, write) {
  const whole = `${node.test}=${showValue(node.value)}`;
  const chosen = TESTS.has(whole) ? whole : node.test;
  const operand = () => (TESTS.get(test.value) ?? [null, VALUE])[1];
  function fit() {
    value.classList.toggle("form-idle", !operand());
    anyCase.classList.toggle("form-idle", !node.ignoreCase && (!operand() || /^([gl]te?|size)$/.test(test.value)));
    value.placeholder = operand()?.example ?? "";
  }
  function read() {
    const [name, fixed] = test.value.split("=");
    Object.assign(node, { test: name, value: fixed ? fixed === "true" : operand().read(value.value) });
    fit();
    write();
  }
  const options = [...[...TESTS].map(([name, [label]]) => [name, label]), ...(TESTS.has(chosen) ? [] : [chosen])];
  const test = select(options, { value: chosen, "aria-label": "Test", onchange: read });
  const value = input({ value: operand()?.show(node.value), class: "mono", "aria-label": "Value", oninput: read });
  const onchange = (event) => ((node.ignoreCase = event.target.checked), write());
  const anyCase = checkbox("Any case", { checked: Boolean(node.ignoreCase), onchange });
  fit();
  return [test, value, anyCase];
}

function finding(node, trial) {
  const found = findingOf(node, trial?.tests ?? []);
  if (!found) return null;
  const negated = isMapping(found.test) && "not" in found.test;
  const label = found.passed !== negated ? "Holds" : "Does not hold";
  return [
    badge(found.passed ? "passed" : "failed", { label }),
    found.found === null ? "Found nothing" : ["Found", jsonLine(found.found)],
  ];
}

/** With `isTried`, the form's previews are about this condition. */
export function conditionBuilder(slot, title, isTried = false) {
  const root = toTree(slot.value);
  const element = h("div.stack.form-wide", { "data-title": title }, !isTried && h("h3", title));
  if (!root) element.append(anyValue(slot.value, (value) => slot.set(value), { "aria-label": title }));
  const rows = new Map();

  function place() {
    for (const node of rows.keys()) node.at = [];
    const when = toWhen(root, slot.path);
    for (const [node, row] of rows) row.path = node.at;
    return when;
  }
  const write = () => slot.set(place());

  function drawRow(node, removal) {
    const key = node.kind === "if" ? "value" : "path";
    const oninput = (event) => ((node[key] = event.target.value || undefined), write());
    const wording =
      node.kind === "if"
        ? ["Expression", "e.g. {{ event.data.total > event.data.limit }}"]
        : ["Field", "e.g. customer.tier"];
    const list = isTried && node.kind === "test" && slot.form.offers.idOf("paths");
    const first = input({
      value: node[key],
      class: "mono",
      "aria-label": wording[0],
      placeholder: wording[1],
      list,
      oninput,
    });
    const result = h("div.form-finding.muted.small");
    const controls = h("div.form-row.form-test", first, node.kind === "test" && testControls(node, write), removal);
    const row = withErrors(h("div", { "data-title": title }, controls, result), [], () => first);
    row.fault = () =>
      node.kind === "test" && !node.path !== (node.value === undefined) && "A test needs a field and a value";
    if (isTried) slot.form.watch(result, (preview) => fill(result, finding(node, preview.trial)));
    rows.set(node, row);
    return row;
  }

  function drawGroup(node, removal) {
    const body = h("div.form-rows");
    function drawItem(item) {
      const remove = removeButton(item.items ? "Remove group" : "Remove test", () => {
        node.items.splice(node.items.indexOf(item), 1);
        drawn.remove();
        adding[0].focus();
        changed();
      });
      const drawn = item.items ? drawGroup(item, remove) : drawRow(item, remove);
      return drawn;
    }
    const add = (make) => () => {
      node.items.push(make());
      body.append(drawItem(node.items.at(-1)));
      body.lastChild.querySelector("input").focus();
      changed();
    };
    const changed = () => ((head.hidden = !removal && node.items.length < 2 && node.kind !== "not"), write());
    const blank = () => ({ kind: "test", test: "eq" });
    const adding = [
      addButton("Add test", add(blank)),
      addButton(
        "Add group",
        add(() => ({ kind: node.kind === "any" ? "mapping" : "any", items: [blank()] })),
      ),
      addButton(
        "Add expression",
        add(() => ({ kind: "if" })),
      ),
    ];
    const onchange = (event) => ((node.kind = event.target.value === "all" ? "mapping" : event.target.value), write());
    const mode = select(Object.entries(GROUPS), {
      value: node.kind === "mapping" ? "all" : node.kind,
      "aria-label": "Combine",
      onchange,
    });
    const head = h("div.spread", { hidden: !removal && node.items.length < 2 && node.kind !== "not" }, mode, removal);
    body.append(...node.items.map(drawItem));
    return h(removal ? "div.form-nested.form-rows" : "div.form-rows", head, body, h("div.row", adding));
  }

  if (root) {
    element.append(drawGroup(root));
    place();
  }
  return withErrors(element, slot.path);
}
