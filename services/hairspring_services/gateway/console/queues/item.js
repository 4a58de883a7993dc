// Looking at an item, and adding one.

import { path, post } from "../core/api.js";
import { h } from "../core/dom.js";
import { words } from "../core/format.js";
import { badge } from "../ui/badge.js";
import { jsonView } from "../ui/code.js";
import { dialog } from "../ui/dialog.js";
import { field, input, select } from "../ui/field.js";
import { jsonField } from "../ui/json-field.js";
import { facts } from "../ui/layout.js";
import { notice } from "../ui/states.js";
import { relativeTime } from "../ui/time.js";
import { toast } from "../ui/toast.js";

export async function showItem(page, queue, id) {
  const item = await page.get(path`/queues/${queue}/items/${id}`);
  const content = [
    facts([
      ["State", badge(item.state)],
      ["Reference", item.reference],
      ["Priority", words(item.priority)],
      ["Attempts", item.attempts],
      ["Taken by", item.taken_by],
      ["Run", item.run_id && h("a.mono", { href: path`#/runs/${item.run_id}` }, item.run_id)],
      ["Added", relativeTime(item.created_at)],
      ["Deferred until", item.defer_until && relativeTime(item.defer_until)],
      ["Finished", item.finished_at && relativeTime(item.finished_at)],
    ]),
    item.error && notice("bad", item.error),
    [h("h3", "Data"), jsonView(item.data)],
    item.output !== null && [h("h3", "Output"), jsonView(item.output)],
  ];
  dialog({ title: `Item ${id}`, content, wide: true });
}

/** An item with the fields that the queue's schema names, to be filled in. */
function blank(schema) {
  const blanks = { string: "", number: 0, integer: 0, boolean: false, array: [], object: {} };
  const fields = Object.entries(schema?.properties ?? {}).map(([name, property]) => [name, blanks[property?.type] ?? null]);
  return JSON.stringify(Object.fromEntries(fields), null, 2);
}

export function addItem({ name, definition }) {
  const data = jsonField("Data", { value: blank(definition.schema), rows: 8, required: true });
  const reference = field("Reference", input(), { hint: "Optional. The queue takes each reference once." });
  const priority = select(["urgent", "normal", "low"].map((value) => [value, words(value)]), { value: "normal" });
  const defer = field("Defer until", input({ type: "datetime-local" }));
  async function submit() {
    if (!data.isValid()) return false;
    const item = {
      data: data.read(),
      reference: reference.control.value || null,
      priority: priority.value,
      defer_until: defer.control.value ? new Date(defer.control.value).toISOString() : null,
    };
    try {
      const { id, duplicate } = await post(path`/queues/${name}/items`, item);
      if (duplicate) reference.setError(`Item ${id} has this reference already. Nothing was added.`);
      else toast(`Added item ${id}.`);
      return !duplicate;
    } catch (error) {
      if (error.status !== 400) throw error;
      const named = error.message.match(/^The item is refused: (?:its |the )?(reference|defer_until)/)?.[1];
      (named === "reference" ? reference : named ? defer : data).setError(error.message);
      return false;
    }
  }
  const options = h("div.columns", { style: { "--column": "180px" } }, field("Priority", priority), defer);
  return dialog({ title: `Add an item to ${name}`, content: [data, reference, options], action: "Add", submit });
}
