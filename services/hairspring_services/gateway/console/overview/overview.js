import { h, redraw } from "../core/dom.js";
import { select } from "../ui/field.js";
import { heading } from "../ui/layout.js";
import { toast } from "../ui/toast.js";
import { alertsCard, incidentsCard, servicesCard, warning } from "./health.js";
import { charts, headlines } from "./history.js";
import { upcoming } from "./upcoming.js";

export const styles = [new URL("overview.css", import.meta.url)];

const PERIODS = { "15m": "Last 15 minutes", "1h": "Last hour", "24h": "Last 24 hours", "7d": "Last 7 days" };

export default async function (page) {
  const [down, numbers, services, incidents, alerts] = Array.from({ length: 5 }, () => h("div"));
  const [plots, week] = [charts(), upcoming(page)];

  async function refreshHistory() {
    const asked = period.value;
    const overview = await page.get("/overview", { period: asked });
    if (asked !== period.value) return;
    redraw(numbers, { ...overview, at: null }, headlines);
    for (const plot of plots) plot.update(overview);
  }

  async function refreshHealth() {
    const [alive, raised, failed, pending] = await Promise.all([
      page.get("/services"),
      page.get("/incidents", { limit: 4 }),
      page.get("/alerts", { state: "failed", limit: 4 }),
      page.get("/alerts", { state: "pending", limit: 20 }),
    ]);
    const undelivered = [...failed.items, ...pending.items.filter((alert) => alert.error)].slice(0, 4);
    redraw(alerts, undelivered, () => alertsCard(undelivered, refreshHealth));
    redraw(down, alive.items.map(({ name, state }) => ({ name, state })), warning);
    redraw(services, alive.items, servicesCard);
    redraw(incidents, raised.items, incidentsCard);
  }

  function onchange() {
    page.setQuery({ period: period.value });
    refreshHistory().catch((error) => page.signal.aborted || toast(error.message, "bad"));
  }
  const period = select(Object.entries(PERIODS), { "aria-label": "Period", value: page.query.period in PERIODS ? page.query.period : "1h", onchange });

  await Promise.all([page.poll(refreshHistory, 5000), page.poll(refreshHealth, 5000)]);
  page.show(
    heading("Overview", { actions: period }),
    down,
    numbers,
    h("div.overview-charts", plots.map((plot) => plot.element)),
    week.element,
    h("div.columns.overview-health", services, incidents, alerts),
  );
  await page.poll(week.refresh, week.pause);
}
