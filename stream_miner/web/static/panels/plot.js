// The matching rules as dots. The strongest are always among them.

import { adjust, go, view } from "../core/address.js";
import { ask } from "../core/answers.js";
import { redraw } from "../core/app.js";
import { h } from "../core/dom.js";
import { counted, percent, ruleKey, ruleText, times, whole } from "../core/format.js";
import { axis, canDrag, chart, colour } from "../parts/chart.js";
import { answered, link, note } from "../parts/controls.js";
import { orderQuery, ruleQuery } from "../parts/query.js";
import { opening } from "../parts/rule.js";

const SPREAD = 700;
const TOP = 100;
let pointedAt;

function keepZoom(changes, element) {
  if (changes["xaxis.autorange"]) adjust({ zoom: undefined });
  else if ("xaxis.range[0]" in changes || "yaxis.range[0]" in changes) {
    const ends = [element.layout.xaxis, element.layout.yaxis].flatMap((each) => each.range);
    adjust({ zoom: ends.map((end) => end.toFixed(5)).join() });
  }
}

function dots(rules) {
  const zoom = view.zoom?.split(",").map(Number);
  const range = (first) => (zoom ? { range: zoom.slice(first, first + 2) } : { autorange: true });
  const trace = {
    mode: "markers",
    x: rules.map((rule) => rule.count),
    y: rules.map((rule) => rule.lift),
    hoverinfo: "none", // The caption takes its place, since it has room for any name.
    marker: {
      size: 9,
      opacity: 0.8,
      symbol: rules.map((rule) => (rule.exact ? "circle" : "diamond")),
      color: rules.map((rule) => rule.confidence),
      cmin: 0,
      cmax: 1,
      colorscale: [
        [0, colour("weak")],
        [1, colour("accent")],
      ],
      colorbar: {
        title: { text: "Confidence", side: "right" },
        thickness: 8,
        outlinewidth: 0,
        tickformat: ".0%",
      },
    },
  };
  // Both axes keep their kind whatever the rules are, so that a zoom keeps its meaning.
  const layout = {
    xaxis: axis("Baskets with both sides", { type: "log", minorloglabels: "complete", ...range(0) }),
    yaxis: axis("Lift", { ticksuffix: "×", ...range(2) }),
    hovermode: "closest",
  };
  return chart("Each rule's lift against its baskets. The table has the same rules.", [trace], layout, {
    plotly_click: ({ points }) => go(opening(rules[points[0].pointIndex])),
    plotly_hover: ({ points }) => {
      pointedAt = ruleKey(rules[points[0].pointIndex]);
      redraw();
    },
    plotly_relayout: (changes) => keepZoom(changes, document.querySelector("#plot .chart")),
  });
}

function caption(rule) {
  if (!rule)
    return canDrag()
      ? "Point at a dot to read it, and click to open it. Drag to zoom."
      : "Tap a dot to open its rule.";
  return `${ruleText(rule)}: lift ${times(rule.lift)}, confidence ${percent(rule.confidence)}, ${counted(rule.count, "basket")}`;
}

export function plot() {
  const sample = ask("plot", "rules", ruleQuery({ spread: true, limit: SPREAD }));
  const orders = [orderQuery(), ...["lift", "confidence", "count"].map((sort) => ({ sort, order: "desc" }))];
  const tops = orders.map((order) =>
    ask(`plot ${order.sort} ${order.order}`, "rules", ruleQuery({ ...order, limit: TOP })),
  );
  // Drawing is slow, so the first waits for all its parts.
  return answered(tops.find((top) => !top.value) ?? sample, ({ rules: spread, total }) => {
    const found = [...spread, ...(total > SPREAD ? tops.flatMap((top) => top.value.rules) : [])];
    const byKey = new Map(found.map((rule) => [ruleKey(rule), rule]));
    const which =
      total > SPREAD &&
      `${whole(byKey.size)} of ${whole(total)} rules: the top ${TOP} by each measure, and an even sample. `;
    return h(
      "div",
      { id: "plot" },
      h("h3", {}, "How strong, and how common"),
      note(
        which,
        "Higher is stronger, and further right is more baskets. ",
        found.some((rule) => !rule.exact) && "Diamonds are estimates. ",
        view.zoom && link({ zoom: undefined }, {}, "Zoom out"),
      ),
      dots([...byKey.values()].sort((a, b) => a.confidence - b.confidence)),
      h("p", { class: "caption" }, caption(byKey.get(pointedAt))),
    );
  });
}
