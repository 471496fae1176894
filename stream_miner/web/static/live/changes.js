// The rules that entered, left or moved, and the versions in which many did.

import { view } from "../core/address.js";
import { ask } from "../core/answers.js";
import { h } from "../core/dom.js";
import { counted, moment, percent, ruleKey, times, whole } from "../core/format.js";
import { answered, choice, link, note, pager, paging, table } from "../parts/controls.js";
import { NO_FILTERS, selectionQuery, shapeQuery } from "../parts/query.js";
import { detailsLink, sideColumns } from "../parts/rule.js";
import { ageOf, secondsSince } from "./health.js";

const KINDS = [
  ["", "Rules that left"],
  ["entered", "Rules that entered"],
  ["moved", "Rules whose confidence moved"],
];

const NEWS_SECONDS = 15 * 60;
const changedVersions = () => ask("versions", "changes/versions", {});

function reason({ cause, left, listed }) {
  if (!cause || !(cause.state || (left > 10 && 2 * cause.rules > listed))) return undefined;
  const many = cause.rules === listed ? "All" : `${listed < left ? "At least " : ""}${whole(cause.rules)}`;
  return ` ${many} of those that left name ${cause.name}${cause.state ? `, which was ${cause.state}` : ""}.`;
}

function totals(each) {
  const part = (kind) =>
    each[kind] > 0 &&
    link(
      { version: each.version, kind: kind === "left" ? undefined : kind },
      {},
      `${counted(each[kind], "rule")} ${kind}`,
    );
  const parts = [part("left"), part("entered")].filter(Boolean);
  return h(
    "li",
    { key: each.version },
    h("small", {}, ageOf(each.version)),
    h("span", {}, parts[0], parts[1] && [", ", parts[1]], ".", reason(each)),
  );
}

function versions({ largest, latest }) {
  const list = (id, title, found) =>
    found.length > 0 &&
    h("div", { id }, h("h3", {}, title), h("ul", { class: "versions" }, found.map(totals)));
  return h(
    "div",
    { class: "sides" },
    list("largest", "Large changes, of all rules", largest),
    list("latest", "The latest", latest),
  );
}

/** Rules that vanish with a deleted or retired node should not go unexplained in the other tabs. */
export function catalogueNews() {
  const { largest = [], latest = [] } = changedVersions().value ?? {};
  const news = [...latest, ...largest].find(
    (each) => each.cause?.state && secondsSince(each.version) < NEWS_SECONDS,
  );
  if (!news || view.tab === "changes") return undefined;
  const { version, cause, left } = news;
  const seeing = { tab: "changes", version, kind: undefined, node: undefined, ...NO_FILTERS };
  return h(
    "p",
    { id: "news" },
    `${cause.name} was ${cause.state} at ${moment(version)}, and `,
    link(seeing, {}, `${counted(left, "rule")} left`),
    ".",
  );
}

function columns(kind, places) {
  const confidence = (rule) => [
    kind === "moved" && `${percent(rule.previous_confidence ?? 0)} → `,
    percent(rule.confidence),
  ];
  const measures = [
    { title: "Lift", isNumber: true, cell: (rule) => times(rule.lift) },
    { title: "Confidence", isNumber: true, cell: confidence },
  ];
  return [
    ...sideColumns(places),
    ...(kind === "left" ? [] : measures),
    { title: "When", isNumber: true, cell: (rule) => ageOf(kind === "entered" ? rule.since : rule.version) },
    { title: "More", cell: detailsLink },
  ];
}

export function changes() {
  const { version, sort, order, kind = "left" } = view;
  const query = selectionQuery() && {
    ...shapeQuery(),
    ...selectionQuery(),
    ...paging(),
    kind,
    version,
    sort,
    order,
    places: true,
  };
  const list = ({ rules, total, places }) => {
    if (!total) return h("p", { class: "empty" }, "No such change that this instance remembers matches.");
    return [
      pager(total),
      table(
        "Changed rules",
        columns(kind, places),
        rules,
        (rule) => ruleKey(rule) + (kind === "left" && rule.version),
      ),
    ];
  };
  return [
    answered(changedVersions(), versions),
    h(
      "div",
      { class: "controls" },
      choice("List", "kind", KINDS),
      version &&
        link({ version: undefined }, { class: "chip" }, `Only the change of ${moment(Number(version))} ×`),
    ),
    kind === "left" &&
      note("A rule that left has no figures to filter or order by. Its details say why it is absent."),
    answered(ask(`changes ${kind}`, "changes/rules", query), list),
  ];
}
