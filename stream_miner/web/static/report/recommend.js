// Repeats the sum of mining/suggestions/search.py. Each rule comes with its weight.

import { above, allRules, codesOf, isKind, nameOf, nodes, record, rules, sideOf, sides } from "./model.js";

export function recommend({ items, only, limit }) {
  const held = new Set(above(codesOf(items)));
  const applies = sides.nodes.map((codes) => codes.every((code) => held.has(code)));
  const offers = new Map();
  for (const rule of allRules.filter((each) => rules.weight[each] && applies[rules.antecedent[each]])) {
    const [code] = sideOf(rule, "consequent");
    if (held.has(code) || (only && !isKind(code, only))) continue;
    const { score = 0, best = rule } = offers.get(code) ?? {};
    offers.set(code, {
      code,
      score: score + rules.weight[rule],
      best: rules.weight[rule] > rules.weight[best] ? rule : best,
    });
  }
  const ranked = [...offers.values()].sort((a, b) => b.score - a.score || a.best - b.best);
  const offer = ({ code, best }) => ({ item: nodes.ids[code], name: nameOf(code), rule: record(best) });
  return { recommendations: ranked.slice(0, limit).map(offer) };
}
