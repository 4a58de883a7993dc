// Running a schedule's past firings. They are counted first, and run only when that has been seen.

import { path, post } from "../core/api.js";
import { h } from "../core/dom.js";
import { plural } from "../core/format.js";
import { confirm, dialog } from "../ui/dialog.js";
import { field, input } from "../ui/field.js";
import { toast } from "../ui/toast.js";

export async function backfill({ name }) {
  const [from, to] = ["From", "To"].map((label) => field(label, input({ type: "datetime-local", required: true })));
  const ask = (isDry) =>
    post(path`/triggers/${name}/backfill`, { from: from.control.value, to: to.control.value, dry_run: isDry });
  async function submit() {
    const { firings, already_run: done } = await ask(true);
    if (!firings.length)
      throw new Error(done ? "Every firing in this range has a run." : "The schedule has no firing in this range.");
    const text = `${plural(firings.length, "firing")} will be run.${done ? ` Left out, since they have a run: ${done}.` : ""}`;
    if (!(await confirm(`Backfill ${name}?`, text, `Make ${plural(firings.length, "run")}`, "primary"))) return false;
    toast(`Made ${plural((await ask(false)).run_ids.length, "run")}.`);
  }
  const about = h(
    "p.muted",
    "Makes a run for each past firing that has none. Times are in the schedule's zone, and both ends count.",
  );
  await dialog({ title: `Backfill ${name}`, content: [about, from, to], action: "Count the firings", submit });
}
