// The model inside a report. Rules are rows in the order of `/rules`, and nodes are codes. Whatever does not
// depend on the viewer's choices was worked out in Python.

const data = JSON.parse(document.getElementById("data").textContent);

export const { about, baskets, exact, nodes, sides, rules, highlights } = data;
export const allRules = Uint32Array.from(rules.count.keys());
export const allNodes = [...nodes.ids.keys()];

const codeOf = new Map(nodes.ids.map((id, code) => [id, code]));
export const many = (values) => [values ?? []].flat();
export const codesOf = (ids) => many(ids).flatMap((id) => codeOf.get(id) ?? []);
export const nameOf = (code) => nodes.names[code] ?? nodes.ids[code];
export const sideOf = (rule, side) => sides.nodes[rules[side][rule]];

function turned(lists) {
  const holders = allNodes.map(() => []);
  for (const [code, list] of lists.entries()) for (const other of list) holders[other].push(code);
  return holders;
}

export const children = turned(nodes.parents);
const cover = turned(nodes.ancestry);
export const above = (codes) => codes.flatMap((code) => nodes.ancestry[code]);
export const beneath = (codes) => codes.flatMap((code) => cover[code]);
export const isKind = (code, kind) => children[code].length > 0 === (kind === "categories");

const countOf = (side) => (rule) => sides.counts[rules[side][rule]];
export const measures = {
  baskets: () => baskets,
  count: (rule) => rules.count[rule],
  antecedent_count: countOf("antecedent"),
  consequent_count: countOf("consequent"),
  support: (rule) => rules.count[rule] / baskets,
  confidence: (rule) => rules.count[rule] / measures.antecedent_count(rule),
  lift: (rule) =>
    (rules.count[rule] * baskets) / (measures.antecedent_count(rule) * measures.consequent_count(rule)),
};

export function record(rule) {
  const [antecedent, consequent] = [sideOf(rule, "antecedent"), sideOf(rule, "consequent")];
  return {
    antecedent: antecedent.map((code) => nodes.ids[code]),
    consequent: consequent.map((code) => nodes.ids[code]),
    names: Object.fromEntries([...antecedent, ...consequent].map((code) => [nodes.ids[code], nameOf(code)])),
    exact: Boolean(rules.exact[rule]),
    ...Object.fromEntries(Object.entries(measures).map(([name, measure]) => [name, measure(rule)])),
  };
}
