// The live page.

import { h } from "./core/dom.js";
import { counted } from "./core/format.js";
import { show } from "./layout.js";
import { catalogueNews, changes } from "./live/changes.js";
import { comparison, trends } from "./live/compare.js";
import { ageOf, health, heldNote, notices, status, watch } from "./live/health.js";
import { ruleHistory } from "./live/rule-history.js";
import { csv, get, rulesAtOnce } from "./live/service.js";
import { sliceControls, sliceNote } from "./live/slice.js";
import { oneRule } from "./panels/rule.js";
import { wholeModel } from "./parts/query.js";

function freshness() {
  const model = wholeModel().value;
  if (!model) return "Reading the rules…";
  if (model.version === null) return "No rules have been published yet";
  const found = `${counted(model.total, "rule")} from ${counted(model.baskets, "basket")}`;
  return `${found}, ${model.exact ? "counted" : "estimated"} ${ageOf(model.version)}`;
}

show({
  source: { get, csv, rulesAtOnce },
  name: () => status?.name,
  header: () => [
    h("p", { id: "freshness" }, freshness(), heldNote() && h("b", {}, ` · ${heldNote()}`)),
    health(),
  ],
  notices,
  slice: sliceControls,
  remarks: () => [catalogueNews(), sliceNote()],
  tabs: {
    rule: { title: "One rule", draw: () => oneRule(ruleHistory) },
    trends: { title: "Rising and falling", draw: trends },
    compare: { title: "Compare", draw: comparison },
    changes: { title: "Changes", draw: changes },
  },
  terms: {
    Baskets:
      "A rule is published again only when its figures move. “2,983 of 9,000” was counted when there were 9,000 baskets.",
    Estimated: "Between exact counts, the service estimates some figures from their trend, and marks them.",
  },
});
watch();
