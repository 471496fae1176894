// A report: the page, answered from the model inside the file.

import { h } from "./core/dom.js";
import { show } from "./layout.js";
import { oneRule, ruleFigures } from "./panels/rule.js";
import { answered } from "./parts/controls.js";
import { about } from "./report/model.js";
import { source } from "./report/source.js";

function describe({ rule, ...answer }) {
  const absent = `This is not one of the report's rules. The thresholds that a rule had to meet are at the foot of the page.`;
  return answered(answer, ({ places }) =>
    rule ? ruleFigures(rule, places) : h("p", { class: "verdict" }, absent),
  );
}

const fact = ([name, text]) => h("div", {}, h("dt", {}, name), h("dd", {}, text));

show({
  source,
  name: () => about.name,
  header: () => h("p", { id: "freshness" }, about.summary),
  notices: () =>
    h(
      "section",
      { id: "notices", "aria-label": "Warnings" },
      about.warnings.map((warning) => h("p", {}, warning)),
    ),
  tabs: { rule: { title: "One rule", draw: () => oneRule(describe) } },
  footer: () =>
    h("section", { id: "about" }, h("h2", {}, "About this report"), h("dl", {}, about.facts.map(fact))),
});
