// JSON and other text to read or copy.

import { fill, h } from "../core/dom.js";
import { number } from "../core/format.js";
import { button, copyButton } from "./button.js";

const SHOWN_AT_FIRST = 20000;
const TOKEN = /("(?:[^"\\]|\\.)*":?|-?\d[\d.e+-]*|true|false|null)/;

function coloured(json) {
  const kind = (token) => (token.endsWith(":") ? "key" : token.startsWith('"') ? "text" : "literal");
  return json.split(TOKEN).map((part, index) => (index % 2 ? h(`span.json-${kind(part)}`, part) : part));
}

export function codeView(text, draw = (part) => part) {
  const pre = h("pre", { tabindex: 0 }, draw(text.slice(0, SHOWN_AT_FIRST)));
  const showAll = () => fill(pre, text);
  if (text.length > SHOWN_AT_FIRST) pre.append("…\n", button(`Show all ${number(text.length)} characters`, showAll, { small: true }));
  return h("div.code", pre, copyButton(text));
}

export const jsonView = (value) => codeView(JSON.stringify(value ?? null, null, 2), coloured);

/** On one line, cut short. */
export const jsonLine = (value) => h("code.clip", coloured(JSON.stringify(value ?? null).slice(0, 300)));
