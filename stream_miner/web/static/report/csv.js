// Repeats `rule_csv` of files/result_text.py.

import { measures, nameOf, nodes, rules, sides } from "./model.js";

const NUMBERS = ["count", "support", "confidence", "lift", "baskets"];
// A spreadsheet set to another separator cuts a cell at these, and would run a formula that follows.
const HIDDEN_FORMULA = /([;\t\r\n])(?=[\s"]*[=+\-@])/g;

/** Braces keep a cell from being read as a formula or a date. */
const cell = (labels) => `"{${labels.join(", ").replace(HIDDEN_FORMULA, "$1'").replaceAll('"', '""')}}"`;

export function csvLines(found) {
  const labels = {
    "": (code) => nodes.ids[code],
    ...(Object.keys(nodes.names).length && { _names: nameOf }),
  };
  const columns = Object.entries(labels).flatMap(([suffix, label]) => {
    const cells = sides.nodes.map((codes) => cell(codes.map(label)));
    return ["antecedent", "consequent"].map((side) => [side + suffix, (rule) => cells[rules[side][rule]]]);
  });
  columns.push(...NUMBERS.map((name) => [name, measures[name]]));
  const line = (cells) => `${cells.join()}\r\n`;
  return [
    "\ufeff",
    line(columns.map(([title]) => title)),
    ...Array.from(found, (rule) => line(columns.map(([, read]) => read(rule)))),
  ];
}
