// The filters and the order.

import { go, view } from "../core/address.js";
import { h } from "../core/dom.js";
import { choice, link, select } from "../parts/controls.js";
import { hasFilters, NO_FILTERS } from "../parts/query.js";

const LENGTHS = { 2: "Pairs", 3: "Three in a rule", 4: "Four in a rule", 5: "Five or more" };
const ACROSS = ["Across departments", "Across categories"];
export const SIDES = { antecedent: "What it leads to", consequent: "What leads to it" };
const ORDERS = {
  lift: "Highest lift",
  confidence: "Highest confidence",
  count: "Most baskets",
  "lift asc": "Lowest lift",
  "confidence asc": "Lowest confidence",
  "count asc": "Fewest baskets",
};

const levelText = (level) =>
  ({ products: "Products only", categories: "Categories only", 0: "Departments only" })[level] ??
  `Level ${Number(level) + 1} only`;
const liftText = (lift) => `Lift of ${lift}× or more`;

/** For a printed page, which has no controls. */
export const filtersInWords = () =>
  [
    view.level && levelText(view.level),
    LENGTHS[view.length],
    view.lift && liftText(view.lift),
    ACROSS[view.across],
    view.node && SIDES[view.side],
  ].filter(Boolean);

function order() {
  const chosen = view.sort ? [view.sort, view.order].filter(Boolean).join(" ") : "";
  return select("Order", chosen, [["", "Best first"], ...Object.entries(ORDERS)], (value) => {
    const [sort, direction] = value.split(" ");
    go({ sort, order: direction });
  });
}

export function filters(levels) {
  const options = (none, values, text) => [
    ["", none],
    ...values.map((value) => [String(value), text(value)]),
  ];
  const depths = [...Array(levels).keys()];
  const lifts = [...new Set(["1.5", "2", "3", "5", "10", view.lift].filter(Boolean))];
  return h(
    "div",
    { class: "controls" },
    levels > 1 &&
      choice("Level", "level", options("Any level", ["products", "categories", ...depths], levelText)),
    choice(
      "Length",
      "length",
      options("Any length", Object.keys(LENGTHS), (length) => LENGTHS[length]),
    ),
    choice("Lift", "lift", options("Any lift", lifts, liftText)),
    levels > 1 &&
      choice(
        "Reach",
        "across",
        options("Anywhere", depths.slice(0, -1).slice(0, 2), (level) => ACROSS[level]),
      ),
    order(),
    hasFilters() && link(NO_FILTERS, { class: "button" }, "Clear filters"),
  );
}
