// The table's first rules as lines between two columns. The labels are text in a grid, which wraps and never overlaps.

import { ask } from "../core/answers.js";
import { h } from "../core/dom.js";
import { ruleKey, ruleText, times } from "../core/format.js";
import { answered, link, note } from "../parts/controls.js";
import { orderQuery, ruleQuery } from "../parts/query.js";
import { nodeLink, opening } from "../parts/rule.js";

const SHOWN = 12;

function column(rules, side) {
  const sides = new Map(rules.map((rule) => [JSON.stringify(rule[side]), rule]));
  const label = ([key, rule]) =>
    h(
      "li",
      { key },
      h(
        "span",
        {},
        rule[side].map((id, place) => [place > 0 && " + ", nodeLink(id, rule.names[id], side)]),
      ),
    );
  return {
    labels: h("ul", { class: `${side}s` }, [...sides].map(label)),
    heightOf: (rule) => (100 * ([...sides.keys()].indexOf(JSON.stringify(rule[side])) + 0.5)) / sides.size,
  };
}

function diagram({ rules: inOrder }) {
  // With each consequent's rules together, few lines cross.
  const rules = [...Map.groupBy(inOrder, (rule) => JSON.stringify(rule.consequent)).values()].flat();
  const [left, right] = [column(rules, "antecedent"), column(rules, "consequent")];
  const strongest = Math.max(...rules.map((rule) => rule.lift));
  const line = (rule) => {
    const [from, to] = [left.heightOf(rule), right.heightOf(rule)];
    const path = h("path", {
      d: `M0 ${from}C50 ${from} 50 ${to} 100 ${to}`,
      "stroke-width": 2 + (7 * rule.lift) / strongest,
    });
    const label = `${ruleText(rule)}, lift ${times(rule.lift)}`;
    return link(opening(rule), { key: ruleKey(rule), "aria-label": label }, h("title", {}, label), path);
  };
  const lines = h("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, rules.map(line));
  return [
    note(
      "Baskets with what is on the left tend to hold what is on the right. A thicker line is a higher lift.",
    ),
    h("div", { id: "graph" }, left.labels, h("div", {}, lines), right.labels),
  ];
}

export const graph = () =>
  answered(ask("graph", "rules", ruleQuery({ ...orderQuery(), limit: SHOWN })), (value) => [
    h("h3", {}, value.total > SHOWN ? `The first ${SHOWN} rules of the table` : "The rules of the table"),
    value.total > 0 && diagram(value),
  ]);
