// The matching rules as a file, or on paper.

import { redraw } from "../core/app.js";
import { h } from "../core/dom.js";
import { counted } from "../core/format.js";
import { matches, orderQuery, ruleQuery } from "../parts/query.js";

const SAVING_MILLISECONDS = 60_000;
let attempt = {};

async function download(source, query) {
  const mine = { address: location.hash, isLoading: true };
  attempt = mine;
  redraw();
  try {
    const href = URL.createObjectURL(await source.csv(query));
    Object.assign(document.createElement("a"), { href, download: "rules.csv" }).click();
    setTimeout(() => URL.revokeObjectURL(href), SAVING_MILLISECONDS);
  } catch (error) {
    mine.error = error;
  }
  mine.isLoading = false;
  redraw();
}

export function takeAway(source) {
  const total = matches().value?.total;
  const query = ruleQuery(orderQuery());
  const isOff = !total || Boolean(attempt.isLoading);
  const text = total ? `Download ${counted(total, "rule")} (CSV)` : "Download (CSV)";
  const onclick = () => isOff || download(source, query);
  return h(
    "div",
    { class: "actions" },
    attempt.error &&
      attempt.address === location.hash &&
      h("p", { class: "failure", role: "alert" }, attempt.error.message),
    h(
      "button",
      { type: "button", "aria-disabled": isOff, onclick },
      attempt.isLoading ? "Downloading…" : text,
    ),
    h("button", { type: "button", onclick: () => print() }, "Print"),
  );
}
