// Repeats `RuleFilter` and web/queries.py, for the filters and orders that the page has.

import {
  above,
  allRules,
  beneath,
  codesOf,
  isKind,
  many,
  measures,
  nodes,
  rules,
  sideOf,
  sides,
} from "./model.js";

export const sidesOf = ({ side }) => (side ? [side] : ["antecedent", "consequent"]);

/** Rules share their sides, so each side is looked at once. */
function naming(isChosen, query = {}) {
  const hit = sides.nodes.map((codes) => codes.some(isChosen));
  const [first, second = first] = sidesOf(query).map((side) => rules[side]);
  return (rule) => hit[first[rule]] || hit[second[rule]];
}

/** For each `node` and `subtree`, the codes that it asks for, and those that will do. */
export function wanted(query) {
  return ["node", "subtree"].flatMap((name) =>
    many(query[name]).map((id) => {
      const codes = codesOf(id);
      const asked = query.through_categories ? above(codes) : codes;
      return { asked, accepted: new Set(name === "subtree" ? [...asked, ...beneath(codes)] : asked) };
    }),
  );
}

function across(level) {
  const branches = sides.nodes.map((codes) => above(codes).filter((code) => nodes.levels[code] === level));
  return (rule) =>
    !branches[rules.antecedent[rule]].some((code) => branches[rules.consequent[rule]].includes(code));
}

export function passes(query) {
  const every = (isFit) => {
    const namesUnfit = naming((code) => !isFit(code));
    return (rule) => !namesUnfit(rule);
  };
  const lengths = many(query.length).map(Number);
  const conditions = [
    ...wanted(query).map(({ accepted }) => naming((code) => accepted.has(code), query)),
    query.across !== undefined && across(Number(query.across)),
    query.level !== undefined && every((code) => nodes.levels[code] === Number(query.level)),
    query.only && every((code) => isKind(code, query.only)),
    lengths.length &&
      ((rule) => lengths.includes(sideOf(rule, "antecedent").length + sideOf(rule, "consequent").length)),
    query.min_lift && ((rule) => measures.lift(rule) >= Number(query.min_lift)),
  ].filter(Boolean);
  return conditions.reduce(
    (earlier, condition) => (rule) => earlier(rule) && condition(rule),
    () => true,
  );
}

const orders = new Map([["confidence desc", allRules]]);

export function matching({ sort = "confidence", order = "desc", ...query }) {
  const key = `${sort} ${order}`;
  if (!orders.has(key)) {
    const values = new Float64Array(allRules).map(
      (rule) => measures[sort](rule) * (order === "asc" ? 1 : -1),
    );
    orders.set(
      key,
      allRules.toSorted((a, b) => values[a] - values[b] || a - b),
    );
  }
  return orders.get(key).filter(passes(query));
}

export function pageOf(found, { offset = 0, limit = found.length, spread }) {
  const rest = found.subarray(offset);
  const length = Math.min(limit, rest.length);
  return Array.from(
    { length },
    (_, place) => rest[spread ? Math.floor((place * rest.length) / length) : place],
  );
}
