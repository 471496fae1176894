// Where a report gets its answers. It has no server, so it answers the API's paths itself.
// tests/web/test_same_answers.py holds it to the server's answers.

import { csvLines } from "./csv.js";
import { highlightRows } from "./highlights.js";
import { about, baskets, exact, record } from "./model.js";
import { findNodes, places } from "./nodes.js";
import { recommend } from "./recommend.js";
import { matching, pageOf } from "./rules.js";

function listing(name, rows) {
  const records = rows.map(record);
  return { [name]: records, places: places(records.flatMap((rule) => Object.keys(rule.names))) };
}

const PATHS = {
  rules: (query) => {
    const found = matching(query);
    return {
      total: found.length,
      why_no_rules: about.why_no_rules,
      ...listing("rules", pageOf(found, query)),
    };
  },
  highlights: (query) => listing("highlights", highlightRows(query)),
  nodes: findNodes,
  recommend,
};

export const source = {
  get: (path, query) => ({ version: 0, baskets, exact, ...PATHS[path](query) }),
  rulesAtOnce: (query) => pageOf(matching(query), query).map(record),
  csv: (query) => new Blob([csvLines(matching(query)).join("")], { type: "text/csv" }),
};
