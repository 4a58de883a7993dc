import { path, post, remove } from "../core/api.js";
import { h } from "../core/dom.js";
import { words } from "../core/format.js";
import { badge } from "../ui/badge.js";
import { button } from "../ui/button.js";
import { codeView } from "../ui/code.js";
import { confirm, dialog } from "../ui/dialog.js";
import { field, input, select, textarea } from "../ui/field.js";
import { none } from "../ui/layout.js";
import { empty, notice } from "../ui/states.js";
import { table } from "../ui/table.js";
import { relativeTime } from "../ui/time.js";

const ROLES = [
  ["viewer", "Viewer: reads"],
  ["operator", "Operator: reads, fires and controls"],
  ["admin", "Admin: everything"],
  ["publisher", "Publisher: publishes events"],
  ["scheduler", "Scheduler: manages its own triggers"],
  ["worker", "Worker: takes tasks and items"],
];
const LIFETIMES = [["30d", "In 30 days"], ["90d", "In 90 days"], ["365d", "In a year"], ["", "Never"]];

export function tokenList(page) {
  async function revoke({ name }) {
    if (!(await confirm(`Revoke ${name}?`, "Whatever uses it is refused from now on, and its sessions end.", "Revoke"))) return;
    await remove(path`/tokens/${name}`);
    await list.refresh();
  }
  const revokeButton = (token) => button("Revoke", () => revoke(token), { small: true, "aria-label": `Revoke ${token.name}` });
  const list = table({
    label: "Tokens",
    columns: [
      { title: "Name", cell: (token) => token.name },
      { title: "Role", cell: (token) => words(token.role) },
      { title: "State", cell: (token) => badge(token.state, { tone: token.state === "active" ? "good" : "plain" }) },
      { title: "Limited to", cell: (token) => (token.topics ?? token.workflows ?? token.pools)?.join(", ") ?? none(), class: "fill wide-only" },
      { title: "Made", cell: (token) => [relativeTime(token.created_at), ` by ${token.created_by}`], class: "wide-only" },
      { title: "Expires", cell: (token) => relativeTime(token.expires_at), class: "wide-only" },
      { title: "Actions", cell: (token) => token.state === "active" && revokeButton(token), class: "actions" },
    ],
    key: (token) => token.name,
    load: (paging) => page.get("/tokens", paging),
    empty: () => empty("No tokens yet", "Give each person and program its own, so that the audit log can tell them apart."),
  });
  return list;
}

function lines({ hidden, control }) {
  const found = control.value.split("\n").map((line) => line.trim()).filter(Boolean);
  return hidden || !found.length ? undefined : found;
}

function askForToken() {
  const name = field("Name", input({ required: true }));
  const role = field("Role", select(ROLES, { onchange: showLimits }));
  const topics = field("Topics", textarea({ rows: 3 }), { hint: "One a line, with * and >. With none, it may publish to all." });
  const workflows = field("Workflows", textarea({ rows: 3 }), { hint: "One a line: what its triggers may run." });
  const pools = field("Pools", textarea({ rows: 3 }), { hint: "One a line. With none, it may work in all." });
  const expires = field("Expires", select(LIFETIMES, { value: "90d" }));
  function showLimits() {
    topics.hidden = role.control.value !== "publisher";
    workflows.hidden = role.control.value !== "scheduler";
    pools.hidden = role.control.value !== "worker";
  }
  async function submit() {
    const limits = { topics: lines(topics), workflows: lines(workflows), pools: lines(pools), expires: expires.control.value || undefined };
    try {
      return await post("/tokens", { name: name.control.value.trim(), role: role.control.value, ...limits });
    } catch (error) {
      const [problem] = error.errors;
      const faulty = { name, topics, workflows, pools }[problem?.path[0]];
      if (!faulty) throw error;
      faulty.setError(`${problem.message[0].toUpperCase()}${problem.message.slice(1)}.`);
      return false;
    }
  }
  showLimits();
  return dialog({ title: "New token", content: [name, role, topics, workflows, pools, expires], action: "Create", submit });
}

export function newTokenButton(onMade) {
  async function create() {
    const made = await askForToken();
    if (!made) return;
    onMade();
    dialog({ title: `Token for ${made.name}`, content: [notice("warn", "Copy it now. It is not shown again."), codeView(made.token)] });
  }
  return button("New token", create, { kind: "primary", icon: "plus" });
}
