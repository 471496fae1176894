// Repeats mining/rules/recommend.py.

import { above, allRules, codesOf, isKind, nameOf, nodes, record, rules, sideOf, sides } from "./model.js";

export function recommend({ items, only, limit }) {
  const held = new Set(above(codesOf(items)));
  const applies = sides.nodes.map((codes) => codes.every((code) => held.has(code)));
  const offers = new Map();
  for (const rule of allRules.filter((each) => applies[rules.antecedent[each]])) {
    for (const code of sideOf(rule, "consequent")) {
      if (!(held.has(code) || offers.has(code)) && (!only || isKind(code, only))) offers.set(code, rule);
    }
  }
  const offer = ([code, rule]) => ({ item: nodes.ids[code], name: nameOf(code), rule: record(rule) });
  return { recommendations: [...offers].slice(0, limit).map(offer) };
}
