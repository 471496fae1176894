// The rules that entered, moved or left lately.
"use strict";

const changes = (() => {
  const EACH_KIND = 8;

  function line({ kind, rule, version, detail }) {
    const when = version ? `${ageOf(version)} ago` : "";
    return element(
      "li",
      {},
      element("span", { className: `badge ${kind}` }, kind),
      element("span", {}, ruleText(rule)),
      element("small", {}, [detail, when].filter(Boolean).join(" · ")),
    );
  }

  function move({ rule, previous_confidence: before }) {
    const from = before === null ? "now" : `${percent(before)} →`;
    return { kind: "moved", rule, version: rule.version, detail: `${from} ${percent(rule.confidence)}` };
  }

  // Moves are far more common than the other kinds, so the kinds take turns.
  function draw({ entered, moved, left }) {
    const kinds = [
      entered.map((rule) => ({
        kind: "entered",
        rule,
        version: rule.since,
        detail: percent(rule.confidence),
      })),
      left.map((rule) => ({ kind: "left", rule, version: rule.version })),
      moved.map(move),
    ];
    const turns = Array.from({ length: EACH_KIND }, (_, turn) => kinds.map((kind) => kind[turn]));
    const lines = turns.flat().filter(Boolean).map(line);
    byId("changes").replaceChildren(...(lines.length ? lines : [emptyNote("Nothing yet.")]));
  }

  return { refresh: panel(() => source.changes({ limit: EACH_KIND }), draw) };
})();
