// What the page's words mean.

import { h } from "../core/dom.js";

const TERMS = {
  Rule: "“Baskets that hold this tend to hold that.” It tells what is bought together, and not why.",
  Lift: "How many times as often these baskets hold it as the average basket does. 1× is no link, and under 1× is less often.",
  Confidence: "The share of the baskets with the first side that also hold the second.",
  Support: "The share of all baskets that hold both sides.",
};
const OF_CATEGORIES = {
  Category: "A basket holds a category if it holds anything in it. Departments are the top categories.",
};

export function glossary(hasCategories, more) {
  const terms = Object.entries({ ...TERMS, ...(hasCategories && OF_CATEGORIES), ...more });
  return h(
    "section",
    { id: "glossary" },
    h("h2", {}, "What the words mean"),
    h(
      "dl",
      {},
      terms.map(([term, meaning]) => h("div", {}, h("dt", {}, term), h("dd", {}, meaning))),
    ),
  );
}
