// Repeats web/nodes.py.

import { allNodes, allRules, children, codesOf, nameOf, nodes, sideOf } from "./model.js";
import { passes, sidesOf } from "./rules.js";

const isCounted = (code) => nodes.ancestry[code].length > 0;
const named = (code) => ({ id: nodes.ids[code], name: nameOf(code) });
const compare = (a, b) => (a > b) - (a < b);
const folded = [];
const counts = new Map();

function fold(text) {
  const plain = text
    .normalize("NFKD")
    .toLowerCase()
    .toUpperCase()
    .replace(/[\u0300-\u036f]/g, "");
  return plain
    .replace(/\P{ASCII}/gu, (letter) => nodes.plain_letters[letter] ?? letter)
    .trim()
    .replace(/\s+/g, " ");
}

function textsOf(code) {
  folded[code] ??= [fold(nameOf(code)), fold(nodes.ids[code])];
  return folded[code];
}

function path(code) {
  const [parent] = nodes.parents[code];
  return parent === undefined ? [] : [...path(parent), parent].filter(isCounted);
}

export const places = (ids) =>
  Object.fromEntries(codesOf(ids).map((code) => [nodes.ids[code], path(code).map(nameOf)]));

function countMatching({ below = true, ...filters }) {
  const key = JSON.stringify([below, filters]);
  if (counts.has(key)) return counts.get(key);
  const [found, lastRule] = [new Int32Array(allNodes.length), new Int32Array(allNodes.length).fill(-1)];
  const sides = sidesOf(filters);
  for (const rule of allRules.filter(passes(filters))) {
    for (const side of sides) {
      for (const node of sideOf(rule, side)) {
        for (const code of below ? nodes.ancestry[node] : [node]) {
          found[code] += lastRule[code] !== rule;
          lastRule[code] = rule;
        }
      }
    }
  }
  counts.set(key, found);
  return found;
}

function candidates(id, parent, isSearch) {
  if (id) return codesOf(id).filter((code) => nodes.known[code]);
  const codes = parent
    ? codesOf(parent).flatMap((code) => children[code])
    : allNodes.filter((code) => isSearch || !nodes.parents[code].length);
  return codes.filter((code) => nodes.known[code] && (isCounted(code) || children[code].length));
}

export function findNodes({ id, parent, search = "", limit = 100, ...filters }) {
  const text = fold(search);
  const words = text.split(" ").filter(Boolean);
  const found = candidates(id, parent, text).filter((code) =>
    words.every((word) => textsOf(code).some((each) => each.includes(word))),
  );
  const matching = limit && countMatching(filters);
  const place = (code) => {
    const texts = textsOf(code);
    const group = text
      ? !texts.includes(text) * (2 - texts[0].startsWith(text))
      : Number(!children[code].length);
    return [group, text || group ? -matching[code] : 0, ...texts, nodes.ids[code], code];
  };
  const byPlace = (a, b) => a.reduce((order, part, at) => order || compare(part, b[at]), 0);
  const describe = (code) => ({
    ...named(code),
    path: path(code).map(named),
    children: children[code].length,
    matching: matching[code],
    retired: nodes.retired.includes(code),
    deleted: !isCounted(code),
  });
  return {
    total: found.length,
    exact_matches: text ? found.filter((code) => textsOf(code).includes(text)).length : 0,
    levels: nodes.levels.reduce((most, level) => Math.max(most, level + 1), 1),
    nodes: limit
      ? found
          .map(place)
          .sort(byPlace)
          .slice(0, limit)
          .map((each) => describe(each.at(-1)))
      : [],
  };
}
