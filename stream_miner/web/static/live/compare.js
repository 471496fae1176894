// Two sets of baskets side by side: the last period and the one before, or any two.

import { go, view } from "../core/address.js";
import { ask } from "../core/answers.js";
import { h } from "../core/dom.js";
import { counted, percent, ruleKey, times, whole } from "../core/format.js";
import { answered, choice, note, pager, paging, table, tick } from "../parts/controls.js";
import { selectionQuery, shapeQuery, sliceQuery } from "../parts/query.js";
import { detailsLink, sideColumns } from "../parts/rule.js";
import { pairsNote } from "./service.js";
import { labels, sliceControls, sliceInWords } from "./slice.js";

const HOUR_MILLISECONDS = 3_600_000;
const PERIODS = [
  { name: "month", text: "The last month", hours: 31 * 24 },
  { name: "week", text: "The last week", hours: 7 * 24 },
  { name: "day", text: "The last day", hours: 24 },
  { name: "1h", text: "The last hour", hours: 1 },
];
const SHOWN_OF_A_TREND = 10;

const compareQuery = (more) =>
  selectionQuery() && {
    ...shapeQuery(),
    ...selectionQuery(),
    sort: view.sort,
    order: view.order,
    places: true,
    ...more,
  };

function figures({ count, support, confidence, lift }) {
  const measures = count > 0 && h("small", {}, ` confidence ${percent(confidence)}, lift ${times(lift)}`);
  return [percent(support ?? 0), h("small", {}, ` ${counted(count, "basket")}`), measures];
}

function change({ before, after, significant }) {
  const ratio = after.support / before.support;
  const size =
    (!before.count && "New") || (!after.count && "Gone") || `${ratio >= 1 ? "▲" : "▼"} ${times(ratio)}`;
  const kind = significant && (after.support >= before.support ? "rise" : "fall");
  return [h("b", { class: kind }, size), h("small", {}, significant ? " beyond chance" : " may be chance")];
}

const changeTable = (caption, { rules, places }, beforeTitle, afterTitle) =>
  table(
    caption,
    [
      ...sideColumns(places),
      { title: beforeTitle, isNumber: true, cell: (rule) => figures(rule.before) },
      { title: afterTitle, isNumber: true, cell: (rule) => figures(rule.after) },
      { title: "Change", isNumber: true, cell: change },
      { title: "More", cell: detailsLink },
    ],
    rules,
    ruleKey,
  );

const instant = (time) => time.slice(0, 16).replace("T", " ").replace(" 00:00", "");
const span = ({ since, until, baskets }) =>
  `${instant(since)} to ${instant(until)} (${counted(baskets, "basket")})`;

function trend(title, show, last) {
  const { where, until } = sliceQuery();
  const query = compareQuery({
    last,
    where,
    until,
    show,
    max_length: view.length ?? 2,
    varied: true,
    limit: SHOWN_OF_A_TREND,
  });
  return [
    h("h3", {}, title),
    answered(ask(show, "compare", query), (value) => [
      note(`${span(value.after)}, against ${span(value.before)}. Times are UTC.`),
      value.rules.length
        ? changeTable(title, value, "Before", "Now")
        : h("p", { class: "empty" }, `Nothing is ${show}.`),
    ]),
  ];
}

export const trends = () =>
  answered(labels(), ({ first, last }) => {
    if (!first)
      return h("p", { class: "empty" }, "No basket has a time, so there are no periods to compare.");
    const hours = (Date.parse(last) - Date.parse(first)) / HOUR_MILLISECONDS;
    const usual = PERIODS.find((period) => hours >= 2 * period.hours) ?? PERIODS.at(-1);
    const options = PERIODS.map((period) => [period === usual ? "" : period.name, period.text]);
    return [
      note(
        "The share of baskets that hold both sides, against the period before, for pairs unless you choose a length.",
      ),
      h("div", { class: "controls" }, choice("Period", "last", options)),
      trend("Rising", "rising", view.last ?? usual.name),
      trend("Falling", "falling", view.last ?? usual.name),
    ];
  });

function terms(prefix) {
  const { where, since = "", until = "" } = sliceQuery(prefix);
  return since || until ? [...where, `${since}..${until}`] : where;
}

function differences(value, sides) {
  const side = (name, prefix, { baskets }) =>
    `${name} is ${sliceInWords(prefix)} (${counted(baskets, "basket")}). `;
  const totals = `${whole(value.significant)} of ${counted(value.total, "rule")} differ beyond chance.`;
  return [
    note(side("A", "other_", value.before), side("B", "", value.after), totals, pairsNote(sides)),
    value.total > 0 && [pager(value.total), changeTable("Rules in A and in B", value, "In A", "In B")],
  ];
}

export function comparison() {
  const [before, after] = [terms("other_"), terms("")];
  const side = (title, prefix) => h("fieldset", {}, h("legend", {}, title), sliceControls(prefix));
  const isSure = view.chance === "no";
  const query = compareQuery({ before, after, significant: isSure, ...paging() });
  return answered(labels(), (known) => {
    if (!(known.first || known.labels.length)) {
      return h(
        "p",
        { class: "empty" },
        "The baskets have no times and no labels, such as a store, to tell them apart by.",
      );
    }
    return [
      note(
        "Every rule that holds in either set of baskets, with the share of each set that holds both its sides.",
      ),
      h("div", { class: "sides" }, side("A", "other_"), side("B", "")),
      tick("Only differences beyond chance", isSure, (checked) => go({ chance: checked ? "no" : undefined })),
      String(before) === String(after)
        ? h("p", { class: "empty" }, "Choose different baskets for A and for B.")
        : answered(ask("comparison", "compare", query), (value) => differences(value, { before, after })),
    ];
  });
}
