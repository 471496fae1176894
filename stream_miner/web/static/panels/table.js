// All the rules that match, a page at a time.

import { view } from "../core/address.js";
import { ask } from "../core/answers.js";
import { h } from "../core/dom.js";
import { percent, ruleKey, times, whole } from "../core/format.js";
import { answered, link, pager, paging, table } from "../parts/controls.js";
import { orderQuery, ruleQuery } from "../parts/query.js";
import { coverage, detailsLink, sideColumns } from "../parts/rule.js";
import { noRules } from "./empty.js";

function sortable(title, name, meaning, cell) {
  const { sort, order } = orderQuery();
  const changes = { sort: name, order: sort === name && !view.order ? "asc" : undefined };
  const heading = [link(changes, {}, title), h("small", {}, meaning)];
  return { title, heading, cell, isNumber: true, sorted: sort === name ? `${order}ending` : undefined };
}

export const ruleColumns = (places) => [
  ...sideColumns(places),
  sortable("Lift", "lift", "times as often", (rule) => h("b", {}, times(rule.lift))),
  sortable("Confidence", "confidence", "of such baskets", (rule) => percent(rule.confidence)),
  sortable("Baskets", "count", "with both sides", (rule) => [
    whole(rule.count),
    h("small", {}, ` ${coverage(rule)}`),
    h("small", {}, ` support ${percent(rule.support)}`),
  ]),
  { title: "More", cell: detailsLink },
];

export function allRules() {
  const answer = ask("table", "rules", ruleQuery({ ...orderQuery(), ...paging(), places: true }));
  return answered(answer, ({ rules, total, places }) =>
    total ? [pager(total), table("Rules", ruleColumns(places), rules, ruleKey)] : noRules(),
  );
}
