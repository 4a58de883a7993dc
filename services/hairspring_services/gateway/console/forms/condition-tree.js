// A `when` mapping as the tree that the builder shows, and back.
//
// A node is {kind: "test", path, test, value, ignoreCase}, {kind: "if", value}, or {kind, items} for "any", "all", "not"
// and "mapping". The last differs from "all" in that its tests of one path must all hold for the same selected value.

import { isMapping } from "./slot.js";

const testsOf = (test) => (isMapping(test) ? test : { [Array.isArray(test) ? "in" : "eq"]: test });

function nodesOf(mapping) {
  if (!isMapping(mapping)) throw new SyntaxError();
  return Object.entries(mapping).flatMap(([key, value]) => {
    if (key === "if") return { kind: "if", value };
    if (key === "not") return { kind: "not", items: nodesOf(value) };
    if (key !== "any" && key !== "all") {
      const { ignore_case: ignoreCase, ...tests } = testsOf(value);
      if (!Object.keys(tests).length) throw new SyntaxError();
      return Object.entries(tests).map(([test, operand]) => ({
        kind: "test",
        path: key,
        test,
        value: operand,
        ignoreCase,
      }));
    }
    if (!Array.isArray(value)) throw new SyntaxError();
    return {
      kind: key,
      items: value.map(nodesOf).map((items) => (items.length === 1 ? items[0] : { kind: "mapping", items })),
    };
  });
}

/** Null for what is not a condition. */
export function toTree(when) {
  try {
    const items = nodesOf(when ?? {});
    return items.length === 1 && items[0].items ? items[0] : { kind: "mapping", items };
  } catch (error) {
    if (error instanceof SyntaxError) return null;
    throw error;
  }
}

const isWhole = (node) =>
  node.items ? node.items.some(isWhole) : node.value !== undefined && (node.kind === "if" || node.path);

/** A field that has the name of a keyword is written as a full path. */
export const keyOf = (node) =>
  node.kind !== "test" ? node.kind : /^(any|all|not|if)$/.test(node.path) ? `$.${node.path}` : node.path;

function written(tests) {
  const [{ test, value, ignoreCase }] = tests;
  const isBare =
    tests.length === 1 && !ignoreCase && !isMapping(value) && test === (Array.isArray(value) ? "in" : "eq");
  return isBare
    ? value
    : { ...Object.fromEntries(tests.map((one) => [one.test, one.value])), ...(ignoreCase && { ignore_case: true }) };
}

const joins = (node, others) =>
  node.kind === "test" && others.every((other) => other.test !== node.test && !other.ignoreCase === !node.ignoreCase);

/** The mapping in which all of the nodes hold. Each node learns its place in it, as `at`. */
function mappingOf(nodes, at) {
  const byKey = new Map();
  const listed = []; // those whose key is taken go under `all`
  for (const node of nodes.filter(isWhole)) {
    const others = byKey.get(keyOf(node));
    if (node.kind === "all") listed.push(...node.items.filter(isWhole));
    else if (node.kind === "mapping" || (others && !joins(node, others))) listed.push(node);
    else byKey.set(keyOf(node), [...(others ?? []), node]);
  }
  const listOf = (items, key) => items.map((item, index) => toMapping(item, [...at, key, index]));
  const entries = [...byKey].map(([key, same]) => {
    const [node] = same;
    for (const one of same) one.at = same.length > 1 ? [...at, key, one.test] : [...at, key];
    if (node.kind === "any") return [key, listOf(node.items.filter(isWhole), key)];
    return [
      key,
      node.kind === "not" ? mappingOf(node.items, node.at) : node.kind === "if" ? node.value : written(same),
    ];
  });
  return Object.fromEntries(listed.length ? [...entries, ["all", listOf(listed, "all")]] : entries);
}

const toMapping = (node, at) => mappingOf(node.kind === "mapping" ? node.items : [node], at);

/** Rows that are not filled in are left out. */
export const toWhen = (root, at) => (isWhole(root) ? toMapping(root, at) : undefined);

/** The API's finding for a row. */
export function findingOf(node, findings) {
  return findings.find(({ path, test }) => {
    const plain = isMapping(test) && "not" in test ? test.not : test;
    return (
      path === keyOf(node) &&
      JSON.stringify(node.kind === "if" ? plain : testsOf(plain)[node.test]) === JSON.stringify(node.value)
    );
  });
}
