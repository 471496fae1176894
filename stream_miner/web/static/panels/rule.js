// One rule, which need not hold.

import { go, view } from "../core/address.js";
import { askAfresh } from "../core/answers.js";
import { h } from "../core/dom.js";
import { counted, percent, times } from "../core/format.js";
import { note } from "../parts/controls.js";
import { nodeList } from "../parts/node-list.js";
import { sliceQuery } from "../parts/query.js";
import { ruleCard } from "../parts/rule.js";

function measures(rule) {
  const entry = (name, figure, meaning) =>
    h("div", {}, h("dt", {}, name), h("dd", {}, h("b", {}, figure), h("small", {}, meaning)));
  return h(
    "dl",
    { class: "measures" },
    entry(
      "Lift",
      times(rule.lift),
      `${percent(rule.confidence)} of these baskets, against ${percent(rule.consequent_count / rule.baskets)} of all`,
    ),
    entry(
      "Confidence",
      percent(rule.confidence),
      `of the ${counted(rule.antecedent_count, "basket")} with the first side hold the second`,
    ),
    entry("Support", percent(rule.support), `${counted(rule.count, "basket")} with both sides`),
  );
}

export const ruleFigures = (rule, places) => [
  h("ol", { class: "cards single" }, ruleCard(rule, places, false)),
  measures(rule),
];

/** The answer has the rules that name just these nodes, of which at most one has them on these sides. */
function lookUp() {
  const node = [...view.antecedent, ...view.consequent];
  const answer = askAfresh("rule", "rules", {
    ...sliceQuery(),
    node,
    length: node.length,
    limit: 1000,
    places: true,
  });
  const isIt = ({ antecedent, consequent }) =>
    view.antecedent.every((id) => antecedent.includes(id)) &&
    view.consequent.every((id) => consequent.includes(id));
  return { ...answer, rule: answer.value?.rules.find(isIt) };
}

/** `describe` is given the answer, with the `rule` if the model has it. */
export function oneRule(describe) {
  const swap = () => go({ antecedent: view.consequent, consequent: view.antecedent });
  return [
    h(
      "div",
      { class: "sides" },
      nodeList("antecedent", "If a basket holds", true),
      nodeList("consequent", "Does it tend to hold", true),
      h("button", { type: "button", onclick: swap }, "Swap sides"),
    ),
    view.antecedent.length && view.consequent.length
      ? describe(lookUp())
      : note(
          "Choose both sides to see how often they are bought together, or open a rule's details from any list.",
        ),
  ];
}
