// The parts of a rule, as every panel shows them.

import { h } from "../core/dom.js";
import { counted, listed, percent, ruleKey, ruleText, whole } from "../core/format.js";
import { link } from "./controls.js";
import { picking } from "./query.js";

export const opening = (rule) => ({ tab: "rule", antecedent: rule.antecedent, consequent: rule.consequent });

export const nodeLink = (id, name, side) => link(picking(id), { class: `node ${side}` }, name);

export const detailsLink = (rule) =>
  link(opening(rule), { class: "details", "aria-label": `Details of ${ruleText(rule)}` }, "Details");

/** Each node with its place in the catalogue. */
export function sideCell(rule, side, places = {}) {
  const place = (id) => (Object.hasOwn(places, id) ? places[id].join(" › ") : "");
  const entry = (id) => h("li", { key: id }, nodeLink(id, rule.names[id], side), h("small", {}, place(id)));
  return h("ul", { class: "side" }, rule[side].map(entry));
}

export const sideColumns = (places) => [
  { title: "If a basket holds", cell: (rule) => sideCell(rule, "antecedent", places) },
  { title: "It tends to hold", cell: (rule) => sideCell(rule, "consequent", places) },
];

/** A rule is sent again only when its measures move, so its count may be of fewer baskets than the model has. */
export const coverage = (rule) => `of ${whole(rule.baskets)}${rule.exact ? "" : ", estimated"}`;

/** As in Python, the exact value decides, and a tie goes to the even digit. */
const rounded = (number, digits) =>
  new Intl.NumberFormat("en", { roundingMode: "halfEven", ...digits }).format(number.toFixed(30));
const decimals = (count) => ({ minimumFractionDigits: count, maximumFractionDigits: count });

/** Word for word the rule's `sentence` in Python, with links. */
function sentence(rule) {
  const share = 100 * rule.confidence;
  const shareText = rounded(
    share < 100 ? Math.min(share, 99) : share,
    share < 1 ? { maximumSignificantDigits: 1 } : decimals(0),
  );
  const side = (name) => listed(rule[name].map((id) => nodeLink(id, rule.names[id], name)));
  return [
    ["Baskets with ", side("antecedent"), " hold ", side("consequent"), " "],
    h("b", {}, `${rounded(rule.lift, decimals(rule.lift >= 9.95 ? 0 : 1))} times`),
    ` as often as the average basket (${shareText}% of them, ${rule.exact ? "" : "about "}${counted(rule.count, "basket")})`,
  ];
}

function bar(label, share, kind) {
  const filled = h("span", { class: kind, style: `width: ${100 * share}%` });
  return [
    h("span", {}, label),
    h("span", { class: "track" }, filled),
    h("span", { class: "number" }, percent(share)),
  ];
}

/** The sentence, and its lift as two bars. */
export function ruleCard(rule, places, hasLink = true) {
  const where = (side) =>
    rule[side].map((id) => (places && Object.hasOwn(places, id) ? places[id] : []).join(" › "));
  const from = [where("antecedent"), where("consequent")].map((each) =>
    [...new Set(each)].filter(Boolean).join(", "),
  );
  return h(
    "li",
    { class: "card", key: ruleKey(rule) },
    h("p", { class: "sentence" }, sentence(rule)),
    h(
      "div",
      { class: "bars" },
      bar("These baskets", rule.confidence, "strong"),
      bar("All baskets", rule.consequent_count / rule.baskets, "plain"),
    ),
    h(
      "p",
      { class: "about" },
      from.some(Boolean) &&
        h("span", { class: "place" }, from.map((each) => each || "top level").join(" → ")),
      h("span", {}, `${rule.exact ? "Out of" : "Estimated, out of"} ${whole(rule.baskets)} baskets`),
      hasLink && detailsLink(rule),
    ),
  );
}
