// Why there are no rules to show.

import { view } from "../core/address.js";
import { h } from "../core/dom.js";
import { link } from "../parts/controls.js";
import { hasFilters, isSliced, NO_FILTERS, wholeModel } from "../parts/query.js";

function reason() {
  const model = wholeModel().value;
  if (model?.version === null)
    return "There are no rules yet: the service has not published its first model.";
  if (model?.total === 0 && !(model.version && isSliced())) {
    return `There are no rules. ${model.why_no_rules ?? "No products are bought together often enough for the thresholds."}`;
  }
  if (hasFilters()) return ["No rule passes these filters. ", link(NO_FILTERS, {}, "Clear the filters")];
  if (view.node)
    return "No rule names this selection: nothing is bought with it often enough for the thresholds.";
  return "No rule holds in the chosen baskets.";
}

export const noRules = () => h("p", { class: "empty" }, reason());
