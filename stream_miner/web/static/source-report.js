// Where a report gets its data: it has no server, so it answers the API's questions from the model inside it.
"use strict";

const source = (() => {
  const { baskets, exact, nodes, sides, rules } = JSON.parse(document.getElementById("data").textContent);
  const model = { version: 0, baskets, exact };
  const allRules = Array.from(rules.count.keys()); // best first
  const allNodes = Array.from(nodes.ids.keys());
  const codeOf = new Map(nodes.ids.map((id, code) => [id, code]));
  const uncounted = new Set(nodes.uncounted);
  const retired = new Set(nodes.retired);
  const antecedent = (rule) => sides.nodes[rules.antecedent[rule]];
  const consequent = (rule) => sides.nodes[rules.consequent[rule]];
  const nameOf = (code) => nodes.names[code] ?? nodes.ids[code];
  const codesOf = (ids) =>
    [ids]
      .flat()
      .map((id) => codeOf.get(id))
      .filter((code) => code !== undefined);
  const words = (search = "") => search.toLowerCase().split(/\s+/).filter(Boolean);
  const contains = (word) => (code) => `${nodes.ids[code]} ${nameOf(code)}`.toLowerCase().includes(word);

  const children = allNodes.map(() => []);
  nodes.parents.forEach((parents, code) => parents.forEach((parent) => children[parent].push(code)));
  const rulesNaming = allNodes.map(() => 0);
  for (const rule of allRules)
    for (const code of [...antecedent(rule), ...consequent(rule)]) rulesNaming[code]++;

  const measures = {
    count: (rule) => rules.count[rule],
    support: (rule) => rules.count[rule] / baskets,
    confidence: (rule) => rules.count[rule] / sides.counts[rules.antecedent[rule]],
    lift: (rule) =>
      (rules.count[rule] * baskets) /
      (sides.counts[rules.antecedent[rule]] * sides.counts[rules.consequent[rule]]),
  };

  function record(rule) {
    const ids = (codes) => codes.map((code) => nodes.ids[code]).sort();
    const named = [...antecedent(rule), ...consequent(rule)].map((code) => [nodes.ids[code], nameOf(code)]);
    return {
      antecedent: ids(antecedent(rule)),
      consequent: ids(consequent(rule)),
      names: Object.fromEntries(named),
      baskets,
      exact: Boolean(rules.exact[rule]),
      ...Object.fromEntries(Object.entries(measures).map(([name, measure]) => [name, measure(rule)])),
    };
  }

  /** The nodes, and all that `links` lead to from them. */
  function reach(codes, links) {
    const reached = new Set(codes);
    for (const code of reached) links[code].forEach((next) => reached.add(next));
    return reached;
  }

  const orders = new Map([["confidence desc", allRules]]);
  function sorted(sort, order) {
    const key = `${sort} ${order}`;
    if (!orders.has(key)) {
      const values = allRules.map((rule) => measures[sort](rule) * (order === "asc" ? 1 : -1));
      orders.set(
        key,
        allRules.toSorted((a, b) => values[a] - values[b]),
      );
    }
    return orders.get(key);
  }

  function findRules({
    node,
    subtree,
    search,
    sort = "confidence",
    order = "desc",
    offset = 0,
    limit,
    spread,
  }) {
    const nodeSets = words(search).map((word) => new Set(allNodes.filter(contains(word))));
    if (node) nodeSets.push(new Set(codesOf(node)));
    if (subtree) nodeSets.push(reach(codesOf(subtree), children));
    let found = sorted(sort, order);
    for (const chosen of nodeSets) {
      const hit = sides.nodes.map((codes) => codes.some((code) => chosen.has(code)));
      found = found.filter((rule) => hit[rules.antecedent[rule]] || hit[rules.consequent[rule]]);
    }
    const step = spread ? Math.max(found.length / limit, 1) : 1;
    const places = Array.from({ length: limit }, (_, index) => offset + Math.floor(index * step));
    const page = places.filter((place) => place < found.length).map((place) => record(found[place]));
    return { ...model, total: found.length, rules: page };
  }

  function findNodes({ parent, search, limit }) {
    const isLeaf = (code) => children[code].length === 0;
    let found = parent
      ? children[codeOf.get(parent)]
      : allNodes.filter((code) => search || !nodes.parents[code].length);
    found = found.filter((code) => !uncounted.has(code) || !isLeaf(code));
    for (const word of words(search)) found = found.filter(contains(word));
    found.sort(
      (a, b) =>
        isLeaf(a) - isLeaf(b) ||
        isLeaf(a) * (rulesNaming[b] - rulesNaming[a]) ||
        nameOf(a).localeCompare(nameOf(b)),
    );
    const page = found.slice(0, limit).map((code) => ({
      id: nodes.ids[code],
      name: nameOf(code),
      children: children[code].length,
      rules: rulesNaming[code],
      retired: retired.has(code),
    }));
    return { ...model, total: found.length, nodes: page };
  }

  function recommend({ items, only, limit }) {
    const held = reach(
      codesOf(items).filter((code) => !uncounted.has(code)),
      nodes.parents,
    );
    const applies = sides.nodes.map((codes) => codes.every((code) => held.has(code)));
    const wanted = (code) =>
      !held.has(code) && (!only || (only === "categories") === children[code].length > 0);
    const offers = new Map();
    for (const rule of allRules) {
      if (offers.size >= limit) break;
      if (!applies[rules.antecedent[rule]]) continue;
      for (const code of consequent(rule).filter(wanted)) if (!offers.has(code)) offers.set(code, rule);
    }
    const found = [...offers].map(([code, rule]) => ({
      item: nodes.ids[code],
      name: nameOf(code),
      rule: record(rule),
    }));
    return { ...model, recommendations: found.slice(0, limit) };
  }

  return { live: false, rules: findRules, nodes: findNodes, recommend };
})();
