// A basket to try, and what the rules would offer with it.

import { view } from "../core/address.js";
import { ask } from "../core/answers.js";
import { h } from "../core/dom.js";
import { percent, sideText, times } from "../core/format.js";
import { answered, choice, link, note } from "../parts/controls.js";
import { nodeList } from "../parts/node-list.js";
import { sliceQuery } from "../parts/query.js";
import { detailsLink } from "../parts/rule.js";

const SHOWN = 10;

const offer = ({ item, name, rule }) =>
  h(
    "li",
    { key: item },
    h("b", {}, name),
    link({ basket: [...view.basket, item] }, { class: "button", "aria-label": `Add ${name}` }, "Add"),
    h(
      "small",
      {},
      `${percent(rule.confidence)} of the baskets with ${sideText(rule, "antecedent")} hold ${sideText(rule, "consequent")}, `,
      `${times(rule.lift)} the average. `,
      detailsLink(rule),
    ),
  );

function offers({ recommendations }) {
  if (!recommendations.length)
    return h("p", { class: "empty" }, "No rule suggests anything for this basket.");
  return h("ol", { id: "offers" }, recommendations.map(offer));
}

export function basket(hasCategories) {
  const query = { ...sliceQuery(), items: view.basket, only: view.only, limit: SHOWN };
  return [
    note("What a shop would be told to offer with these. It draws on all the rules, whatever the filters."),
    h(
      "div",
      { class: "sides" },
      nodeList("basket", "In the basket"),
      hasCategories &&
        choice("Offer", "only", [
          ["", "Anything"],
          ["products", "Products"],
          ["categories", "Categories"],
        ]),
    ),
    view.basket.length > 0 && answered(ask("offers", "recommend", query), offers),
  ];
}
