// On paper, the table has every matching rule, and not one page of them.

import { h } from "../core/dom.js";
import { counted, ruleKey, whole } from "../core/format.js";
import { note, table } from "../parts/controls.js";
import { matches, orderQuery, ruleQuery } from "../parts/query.js";
import { ruleColumns } from "./table.js";

// Some 300 sheets. A browser takes minutes over many more.
const MOST_PRINTED = 10_000;

export function printedRules(source) {
  const total = matches().value?.total;
  try {
    const rules = source.rulesAtOnce(ruleQuery({ ...orderQuery(), limit: MOST_PRINTED }));
    const isCut = rules.length === MOST_PRINTED && total > MOST_PRINTED;
    const extent = isCut
      ? `The first ${whole(MOST_PRINTED)} of ${whole(total)} rules. Filter them, or download the CSV for all.`
      : `All ${counted(rules.length, "matching rule")}.`;
    return [note(extent), table("Rules", ruleColumns().slice(0, -1), rules, ruleKey)];
  } catch (error) {
    return h("p", { class: "failure" }, error.message);
  }
}
