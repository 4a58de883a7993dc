// Controlling runs: which actions fit which state, what is asked first, and what is said afterwards.

import { path, post } from "../core/api.js";
import { h } from "../core/dom.js";
import { number, plural, words } from "../core/format.js";
import { may } from "../core/session.js";
import { button } from "../ui/button.js";
import { confirm, dialog } from "../ui/dialog.js";
import { field, select } from "../ui/field.js";
import { jsonField } from "../ui/json-field.js";
import { toast } from "../ui/toast.js";

export const UNFINISHED = ["pending", "running", "paused"];
const UNSUCCESSFUL = ["failed", "stopped", "expired", "skipped"];
export const STATES = [...UNFINISHED, "succeeded", ...UNSUCCESSFUL];

const ACTIONS = {
  release: { icon: "check", done: "Released", states: ["running", "paused"], does: "Waits end now, and the run goes on." },
  pause: { icon: "pause", done: "Paused", states: ["pending", "running"], does: "Steps in hand finish, and no more start." },
  resume: { icon: "play", done: "Resumed", states: ["paused"], does: "A paused run goes on." },
  retry: { icon: "retry", done: "Retried", states: UNSUCCESSFUL, does: "A run is taken up from the step where it ended." },
  stop: { icon: "stop", done: "Stopped", states: UNFINISHED, asks: true, does: "Steps in hand finish, waits are given up, and finally runs." },
  kill: { icon: "close", done: "Killed", states: UNFINISHED, asks: true, kind: "danger", does: "Steps in hand are aborted, and finally runs." },
  rollback: {
    icon: "undo",
    label: "Roll back",
    done: "Rolled back",
    states: ["succeeded", ...UNSUCCESSFUL],
    asks: true,
    kind: "danger",
    does: "A run is removed for good, and taken off its trigger's counts. What it did outside is not undone.",
  },
};

const labelOf = (name) => ACTIONS[name].label ?? words(name);
const waitsOf = (run) => (run.steps ?? []).filter((step) => step.state === "waiting" && ["wait", "wait_for"].includes(step.kind));
const fits = (name, run) => ACTIONS[name].states.includes(run.state) && (name !== "release" || waitsOf(run).length > 0);

/** Gives the request's body, or nothing if the operator thinks better of it. */
async function ask(name, what, runs) {
  const title = `${labelOf(name)} ${what}?`;
  if (name !== "release") return !ACTIONS[name].asks || (await confirm(title, ACTIONS[name].does, labelOf(name))) ? {} : null;
  const steps = [...new Set(runs.flatMap(waitsOf).map((step) => step.id))];
  const step = select([["", "Every wait"], ...steps]);
  const data = jsonField("Data", { hint: "Optional. It stands for the awaited event's data in the step's output." });
  return dialog({
    title,
    content: [h("p", ACTIONS.release.does), steps.length > 1 && field("Step", step), data],
    action: "Release",
    submit: () => data.isValid() && { step: step.value || null, data: data.read() },
  });
}

function buttons(runs, act) {
  const fitting = Object.keys(ACTIONS).map((name) => [name, runs.filter((run) => fits(name, run))]);
  return fitting
    .filter(([, some]) => may("act") && some.length)
    .map(([name, some]) => button(labelOf(name), () => act(name, some), { icon: ACTIONS[name].icon, kind: ACTIONS[name].kind }));
}

export const runButtons = (run, after) =>
  buttons([run], async (name) => {
    const body = await ask(name, "this run", [run]);
    if (!body) return;
    const reply = await post(path`/runs/${run.id}/${name}`, body).catch(async (error) => {
      if (name !== "retry" || !error.message.includes("with force")) throw error;
      return (await confirm("Retry all the same?", error.message, "Retry")) && post(path`/runs/${run.id}/retry`, { force: true });
    });
    if (!reply) return;
    const isUnderWay = ["pause", "stop", "kill"].includes(name) && reply.state === "running";
    toast(isUnderWay ? `Asked the run to ${name}. ${ACTIONS[name].does}` : `${ACTIONS[name].done} the run.`);
    await after(name);
  });

async function actOnMany(name, body) {
  const total = { count: 0, refused: 0, refusals: [] };
  let cursor = null;
  do {
    const part = await post(path`/runs/${name}`, { ...body, cursor });
    total.count += part.count;
    total.refused += part.refused;
    total.refusals.push(...part.refusals);
    cursor = part.next;
  } while (cursor);
  const done = `${ACTIONS[name].done} ${plural(total.count, "run")}.`;
  if (total.refused) toast(`${done} Left ${number(total.refused)} alone: ${total.refusals[0].reason}.`, "bad");
  else toast(done);
}

export const selectionButtons = (runs, after) =>
  buttons(runs, async (name, some) => {
    const body = await ask(name, plural(some.length, "run"), some);
    if (!body) return;
    await actOnMany(name, { ...body, ids: some.map((run) => run.id) });
    await after();
  });

/** For every run that the filters pick, on any page. */
export function actOnMatching({ trigger, state }) {
  const names = Object.keys(ACTIONS).filter((name) => !state || ACTIONS[name].states.includes(state));
  const does = h("p.muted");
  const explain = () => (does.textContent = ACTIONS[choice.value]?.does ?? "");
  const choice = select([["", "Choose…"], ...names.map((name) => [name, labelOf(name)])], { required: true, onchange: explain });
  return dialog({
    title: `Act on all ${state ? `${state} ` : ""}runs${trigger ? ` of ${trigger}` : ""}`,
    content: [h("p", "This reaches the runs on every page of the list."), field("Action", choice), does],
    action: "Apply to all",
    kind: "danger",
    submit: () => actOnMany(choice.value, { trigger: trigger || null, state: state || null }),
  });
}
