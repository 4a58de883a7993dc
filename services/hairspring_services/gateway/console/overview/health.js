// Services, incidents and alerts that did not arrive.

import { path, post } from "../core/api.js";
import { h } from "../core/dom.js";
import { plural, words } from "../core/format.js";
import { may } from "../core/session.js";
import { badge } from "../ui/badge.js";
import { button } from "../ui/button.js";
import { card } from "../ui/layout.js";
import { notice } from "../ui/states.js";
import { relativeTime } from "../ui/time.js";
import { toast } from "../ui/toast.js";

const TONES = { up: "good", degraded: "warn", down: "bad" };

export function warning(services) {
  const names = services.filter((service) => service.state === "down").map((service) => service.name);
  return names.length > 0 && notice("bad", h("strong", "Not running: "), names.join(", "));
}

function serviceRow({ name, state, replicas }) {
  const alive = replicas.filter((replica) => replica.state !== "lost");
  const title = alive.map(({ address, version }) => `${address}, version ${version}`).join("\n");
  const trouble = ({ address, state, fault, seen_at }) =>
    state !== "up" && h("p.muted.small", `${address}: `, state === "lost" ? ["last seen ", relativeTime(seen_at)] : fault);
  return h(
    "li",
    h("div", name, replicas.slice(0, 5).map(trouble)),
    h("span.row", h("span.muted.small", { title }, plural(alive.length, "replica")), badge(state, { tone: TONES[state] })),
  );
}

export const servicesCard = (services) => card("Services", h("ul.overview-list", services.map(serviceRow)));

const entry = (title, trigger, text, instant) =>
  h(
    "li",
    h("div", h("strong", title), trigger && [" · ", h("a", { href: path`#/triggers/${trigger}` }, trigger)], h("p.muted.overview-text", { title: text }, text)),
    h("span.muted.small", relativeTime(instant)),
  );

const listCard = (title, entries, none, actions) =>
  card(title, entries.length ? h("ul.overview-list", entries) : h("p.muted", none), { actions });

export const incidentsCard = (incidents) =>
  listCard("Recent incidents", incidents.map((it) => entry(words(it.kind).replace("Sla", "SLA"), it.trigger, it.detail, it.raised_at)), "There have been none.");

/** Those that were given up, and those that have failed and will be tried again. */
export function alertsCard(alerts, after) {
  async function resend() {
    toast(`Sending ${plural((await post("/alerts/resend")).count, "message")} again.`);
    await after();
  }
  const outcome = (alert) => `To ${alert.contact}, ${alert.state === "failed" ? "given up" : "still trying"}: ${alert.error}`;
  const actions = may("act") && alerts.some((alert) => alert.state === "failed") && button("Send again", resend, { small: true });
  return listCard("Undelivered alerts", alerts.map((alert) => entry(alert.subject, null, outcome(alert), alert.created_at)), "There are none.", actions);
}
