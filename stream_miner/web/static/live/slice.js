// Choosing some of the baskets: by label, such as a store, and by period.

import { go, view } from "../core/address.js";
import { ask } from "../core/answers.js";
import { h } from "../core/dom.js";
import { counted, whole } from "../core/format.js";
import { field, link, select } from "../parts/controls.js";
import { isSliced, sliceQuery } from "../parts/query.js";
import { pairsNote } from "./service.js";

const EXCEPTIONS = {
  changes: "Changes are those of all baskets.",
  trends: "Here the period ends on the last day chosen, and has the length chosen below.",
};

export const labels = () => ask("labels", "labels", {});

function labelChoice({ name, values }, prefix) {
  const chosen = view[`${prefix}where`];
  const isOfLabel = (term) => term.startsWith(`${name}=`);
  const options = values
    .toSorted((a, b) => a.value.localeCompare(b.value, "en", { numeric: true }))
    .map(({ value, baskets }) => [`${name}=${value}`, `${value} (${whole(baskets)})`]);
  return select(name, chosen.find(isOfLabel) ?? "", [["", "All"], ...options], (term) =>
    go({ [`${prefix}where`]: [...chosen.filter((each) => !isOfLabel(each)), term] }),
  );
}

function day(label, name, { first, last }) {
  // A year that is still being typed passes through 0002, 0020 and 0202.
  const onchange = ({ target: { value } }) => value.startsWith("0") || go({ [name]: value });
  return field(
    label,
    h("input", {
      type: "date",
      value: view[name],
      min: first.slice(0, 10),
      max: last.slice(0, 10),
      onchange,
    }),
  );
}

export function sliceControls(prefix = "") {
  const { value } = labels();
  return h(
    "div",
    { class: "controls" },
    value?.labels.map((label) => labelChoice(label, prefix)),
    value?.first && [day("From", `${prefix}from`, value), day("To", `${prefix}to`, value)],
  );
}

export function sliceInWords(prefix = "") {
  const [from, to] = [view[`${prefix}from`], view[`${prefix}to`]];
  const period = [from && `from ${from}`, to && `to ${to}`].filter(Boolean).join(" ");
  const parts = [...view[`${prefix}where`].map((term) => term.replace("=", " ")), period];
  return parts.filter(Boolean).join(", ") || "all baskets";
}

export function sliceNote() {
  if (!isSliced() || view.tab === "compare") return undefined;
  const { value } = ask("slice", "count", sliceQuery());
  const extent =
    EXCEPTIONS[view.tab] ??
    (value && `${counted(value.baskets, "basket")}, counted again every half minute.`);
  return h(
    "section",
    { id: "slice", class: "heading", "aria-label": "Chosen baskets" },
    h("p", {}, h("strong", {}, `Only ${sliceInWords()}. `), extent, pairsNote(sliceQuery())),
    link({ where: [], from: undefined, to: undefined }, { class: "button" }, "All baskets"),
  );
}
