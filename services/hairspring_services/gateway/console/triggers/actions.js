// What can be done to a trigger in its state, by this role.

import { path, post } from "../core/api.js";
import { h } from "../core/dom.js";
import { plural } from "../core/format.js";
import { may } from "../core/session.js";
import { button } from "../ui/button.js";
import { confirm } from "../ui/dialog.js";
import { icon } from "../ui/icon.js";
import { toast } from "../ui/toast.js";
import { backfill } from "./backfill.js";
import { link } from "./describe.js";
import { start } from "./start.js";

export const CHANGES = {
  enable: { label: "Enable", done: "Enabled", icon: "check", from: ["disabled"], needs: "act" },
  pause: { label: "Pause", done: "Paused", icon: "pause", from: ["enabled"], needs: "act" },
  resume: { label: "Resume", done: "Resumed", icon: "resume", from: ["paused"], needs: "act" },
  disable: { label: "Disable", done: "Disabled", icon: "stop", from: ["enabled", "paused", "completed"], needs: "act" },
  delete: { label: "Delete", done: "Deleted", icon: "trash", kind: "danger", needs: "define" },
};

export const fits = (change, { state }) =>
  may(CHANGES[change].needs) && (CHANGES[change].from?.includes(state) ?? true);

/** Gives whether it was done. Deleting is always asked about, and so is a change to triggers that are not in view. */
export async function change(action, names, isUnseen = false) {
  const { label, done } = CHANGES[action];
  const what = names.length === 1 ? names[0] : plural(names.length, "trigger");
  const deleting =
    "Pending runs are stopped, and started ones finish. A trigger that a file owns comes back with its next apply.";
  if (action === "delete" && !(await confirm(`Delete ${what}?`, deleting, label))) return false;
  if (
    action !== "delete" &&
    isUnseen &&
    !(await confirm(`${label} ${what}?`, "This reaches every page of the list.", label, "primary"))
  )
    return false;
  await post(`/triggers/${action}`, { names });
  toast(`${done} ${what}.`);
  return true;
}

/** By id, the most used first. `after(id)` is called when one has changed something. */
export function actionsOf(page, trigger, after) {
  const { name, state, source, definition } = trigger;
  const doing = (id, work) => async () => (await work()) && after(id);
  const byHand = may("act") && !(definition.activity && definition.activity.use_data !== false);
  const changing = (id) => fits(id, trigger) && { ...CHANGES[id], run: doing(id, () => change(id, [name])) };
  const all = {
    start: byHand &&
      state !== "disabled" && {
        label: "Start now",
        icon: "play",
        run: doing("start", () => start(page, trigger, "production")),
      },
    enable: changing("enable"),
    test: byHand && { label: "Test", icon: "test", run: doing("test", () => start(page, trigger, "test")) },
    pause: changing("pause"),
    resume: changing("resume"),
    edit: may("define") && { label: "Edit", icon: "edit", href: `${link(name)}/edit` },
    runs: { label: "View runs", icon: "overview", href: path`#/runs?trigger=${name}` },
    queue: source === "queue" && {
      label: "Open the queue",
      icon: "queue",
      href: path`#/queues/${definition.queue.name}`,
    },
    why: { label: "Why did it fire, or not?", icon: "info", href: path`#/why/${name}?kind=trigger` },
    backfill: may("act") &&
      source === "schedule" &&
      state !== "disabled" && { label: "Backfill", icon: "calendar", run: () => backfill(trigger) },
    copy: may("define") && { label: "Make a copy", icon: "copy", href: path`#/new-trigger?copy=${name}` },
    disable: changing("disable"),
    delete: changing("delete"),
  };
  return new Map(Object.entries(all).filter(([, action]) => action));
}

export function actionButton({ label, icon: name, href, run }, options = {}) {
  if (run) return button(label, run, { icon: name, ...options });
  const { iconOnly, kind, small } = options;
  const classes = [kind, small && "small", iconOnly && "square"].filter(Boolean).join(" ");
  return h(
    "a.button",
    { href, class: classes, ...(iconOnly && { title: label, "aria-label": label }) },
    icon(name),
    !iconOnly && label,
  );
}

export const addLink = (href = "#/new-trigger", options = { kind: "primary" }) =>
  may("define") && actionButton({ label: "Add trigger", icon: "plus", href }, options);
