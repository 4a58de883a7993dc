// What became of a run's records.

import { path } from "../core/api.js";
import { h } from "../core/dom.js";
import { number, words } from "../core/format.js";
import { badge } from "../ui/badge.js";
import { button } from "../ui/button.js";
import { jsonLine } from "../ui/code.js";
import { dialog } from "../ui/dialog.js";
import { card, facts } from "../ui/layout.js";
import { table } from "../ui/table.js";

const counted = (counts) => Object.entries(counts).map(([state, count]) => [words(state), number(count)]);

export function channelsCard(channels) {
  const entries = Object.entries(channels);
  return entries.length > 0 && card("Records by channel", h("div.stack", entries.map(([name, counts]) => [h("h3", name), facts(counted(counts))])));
}

async function browse(page, step, state) {
  const list = table({
    label: "Records",
    columns: [
      { title: "Record", cell: (it) => h("span.clip", it.record) },
      { title: "State", cell: (it) => badge(it.state) },
      { title: "Error or output", class: "fill", cell: (it) => (it.error ? h("span.toned.bad", { title: it.error }, it.error) : jsonLine(it.output)) },
    ],
    key: (it) => it.record,
    load: (paging) => page.get(path`/runs/${page.params.id}/records`, { step, state, ...paging }),
    size: 25,
  });
  await list.refresh();
  dialog({ title: `Records of ${step}`, content: list.element, wide: true });
}

export function stepRecords(page, { id, kind, records }) {
  if (!records && kind !== "audience") return null;
  const failed = records?.failed > 0 && button("See those that failed", () => browse(page, id, "failed"), { small: true });
  return [h("h3", "Records"), records && facts(counted(records)), h("div.row", button("See the records", () => browse(page, id), { small: true }), failed)];
}
