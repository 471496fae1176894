// Repeats `_Variety` of mining/rules/highlights.py. The candidates come ranked.

import { above, beneath, highlights, sideOf } from "./model.js";
import { passes, wanted } from "./rules.js";

export function highlightRows({ limit, ...filters }) {
  const focus = new Set([...highlights.focus, ...wanted(filters).flatMap(({ asked }) => asked)]);
  const families = highlights.families.filter((family) => !family.some((code) => focus.has(code)));
  const withFamily = (codes) => [
    ...codes,
    ...families.filter((family) => codes.some((code) => family.includes(code))).flat(),
  ];
  const meets = (codes, kin) => codes.some((code) => kin.has(code));
  const isWanted = passes(filters);
  const [chosen, links, mentions] = [[], [], new Map()];
  for (const rule of highlights.ranked) {
    if (chosen.length === limit) break;
    const [left, right] = [sideOf(rule, "antecedent"), sideOf(rule, "consequent")];
    const isWorn = (code) => mentions.get(code) >= highlights.most_mentions;
    const restates = ([one, other]) =>
      (meets(left, one) && meets(right, other)) || (meets(left, other) && meets(right, one));
    if (!isWanted(rule) || left.some(isWorn) || right.some(isWorn) || links.some(restates)) continue;
    for (const code of new Set(withFamily([...left, ...right]))) {
      if (!focus.has(code)) mentions.set(code, (mentions.get(code) ?? 0) + 1);
    }
    links.push(
      [left, right].map((codes) => new Set([...withFamily(codes), ...above(codes), ...beneath(codes)])),
    );
    chosen.push(rule);
  }
  return chosen;
}
