// For admins: tokens, and the audit log.

import { heading } from "../ui/layout.js";
import { tabs } from "../ui/tabs.js";
import { auditLog } from "./audit.js";
import { newTokenButton, tokenList } from "./tokens.js";

export default async function (page) {
  const parts = { tokens: tokenList(page), audit: auditLog(page) };
  const shown = () => (page.query.tab === "audit" ? parts.audit : parts.tokens);
  const entries = [
    { id: "tokens", title: "Tokens", content: parts.tokens.element },
    { id: "audit", title: "Audit log", content: parts.audit.element },
  ];
  function onChange(tab) {
    page.setQuery({ tab });
    shown().restart();
  }
  await page.poll(() => shown().refresh(), 5000);
  page.show(
    heading("Access", { actions: newTokenButton(() => shown().restart()) }),
    tabs(entries, { selected: page.query.tab, onChange }),
  );
}
