// The few rules most worth reading, as sentences.

import { view } from "../core/address.js";
import { ask } from "../core/answers.js";
import { h } from "../core/dom.js";
import { counted } from "../core/format.js";
import { answered, link, note } from "../parts/controls.js";
import { filterQuery, matches, orderQuery, reachesCategories, ruleQuery, selected } from "../parts/query.js";
import { ruleCard } from "../parts/rule.js";
import { noRules } from "./empty.js";

const SHOWN = 20;
const SHOWN_OF_CATEGORY = 6;

function cards({ highlights: rules, places }) {
  const { sort, order } = orderQuery();
  const sorted = view.sort
    ? rules.toSorted((a, b) => (b[sort] - a[sort]) * (order === "asc" ? -1 : 1))
    : rules;
  return h(
    "ol",
    { class: "cards" },
    sorted.map((rule) => ruleCard(rule, places)),
  );
}

/** What is true of a category is a fair guess for each thing in it. */
function ofCategory(node) {
  const category = node.path.at(-1);
  const query = { ...filterQuery(), node: category.id, limit: SHOWN_OF_CATEGORY, places: true };
  const { value } = ask("highlights of category", "highlights", query);
  return (
    value?.highlights.length > 0 &&
    h("div", { id: "of-category" }, h("h3", {}, `Through its category, ${category.name}`), cards(value))
  );
}

export function highlights() {
  const node = view.node && selected().value?.nodes[0];
  const total = matches().value?.total;
  const all = total > 0 && link({ tab: "rules" }, {}, `See all ${counted(total, "rule")}`);
  const own = (value) => {
    if (value.highlights.length)
      return [
        note("What customers buy together far more often than chance would have it, without repeats. ", all),
        cards(value),
      ];
    if (total === 0) return noRules();
    return h("p", { class: "empty" }, "No rule here stands out from chance. ", all);
  };
  return [
    answered(ask("highlights", "highlights", ruleQuery({ limit: SHOWN, places: true })), own),
    node?.path.length > 0 && !reachesCategories(node) && ofCategory(node),
  ];
}
