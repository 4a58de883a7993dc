// Workflows, each with a way to add a trigger for it. `open` in the address names one to show.

import { path } from "../core/api.js";
import { h } from "../core/dom.js";
import { number, plural } from "../core/format.js";
import { showValue } from "../forms/values.js";
import { tag } from "../ui/badge.js";
import { dialog } from "../ui/dialog.js";
import { filterBar } from "../ui/filters.js";
import { heading, none } from "../ui/layout.js";
import { empty } from "../ui/states.js";
import { plainTable, table } from "../ui/table.js";
import { toast } from "../ui/toast.js";
import { addLink } from "./actions.js";

export const styles = [new URL("triggers.css", import.meta.url)];

const about = {
  title: "Description",
  class: "fill",
  cell: ({ description }) => h("span.muted", { title: description }, description),
};
const INPUTS = [
  { title: "Input", cell: ({ name }) => h("code", name) },
  { title: "Type", cell: ({ type }) => tag(type) },
  { title: "Default", cell: (input) => ("default" in input ? h("span.clip.mono", showValue(input.default)) : none()) },
  about,
];
const STEPS = [
  { title: "Step", cell: ({ id }) => h("code", id) },
  { title: "Kind", cell: ({ kind, cleanup }) => [tag(kind), cleanup && [" ", tag("finally")]] },
  about,
];

const adding = (name, options) => addLink(path`#/new-trigger?workflow=${name}`, options);

function triggersOf({ name, triggers }) {
  return triggers
    ? h("a", { href: path`#/triggers?workflow=${name}` }, plural(triggers, "trigger"))
    : h("span.muted", "No trigger");
}

async function show(page, workflow) {
  const inputs = Object.entries(workflow.inputs).map(([name, input]) => ({ name, ...input }));
  const content = [
    h(
      "div.spread",
      h("p.muted", workflow.description),
      h("div.row.trigger-links", triggersOf(workflow), adding(workflow.name)),
    ),
    inputs.length > 0 && h("div.card.flush", plainTable("Inputs", INPUTS, inputs)),
    h("div.card.flush", plainTable("Steps", STEPS, workflow.steps)),
  ];
  page.setQuery({ open: workflow.name });
  await dialog({ title: workflow.name, content, wide: true });
  page.setQuery({ open: "" });
}

export default async function (page) {
  function nameOf(workflow) {
    const onclick = (event) => (event.preventDefault(), show(page, workflow));
    return h("a.clip", { href: path`#/workflows?open=${workflow.name}`, title: workflow.name, onclick }, workflow.name);
  }
  const filters = filterBar(page, [{ name: "search", label: "Search by name" }], () => list.restart());
  const list = table({
    label: "Workflows",
    key: ({ name }) => name,
    columns: [
      { title: "Name", class: "trigger-name", cell: nameOf },
      { ...about, class: "fill wide-only" },
      { title: "Inputs", class: "number wide-only", cell: ({ inputs }) => number(Object.keys(inputs).length) },
      { title: "Steps", class: "number wide-only", cell: ({ steps }) => number(steps.length) },
      { title: "Owner", class: "wide-only", cell: ({ owner }) => h("span.clip", owner) },
      { title: "Run by", cell: triggersOf },
      { title: h("span.unseen", "Actions"), class: "actions", cell: ({ name }) => adding(name, { small: true }) },
    ],
    load: (paging) => page.get("/workflows", { ...filters.values(), ...paging }),
    empty: () =>
      filters.isSet()
        ? empty("No workflow matches")
        : empty("No workflows yet", [
            "Write one under ",
            h("code", "workflows"),
            " in a file, and run ",
            h("code", "hairspring apply"),
            ".",
          ]),
  });
  await page.poll(list.refresh, 10000);
  page.show(heading("Workflows"), filters.element, list.element);
  if (!page.query.open) return;
  const refused = (error) => page.signal.aborted || toast(error.message, "bad");
  page.get(path`/workflows/${page.query.open}`).then((workflow) => show(page, workflow), refused);
}
