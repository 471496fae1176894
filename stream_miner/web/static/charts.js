// The scatter plot and the graph, drawn by Plotly.
"use strict";

const charts = (() => {
  const POINTS = 1000;
  const RULES_AROUND = 10;
  const LABEL_LENGTH = 22;
  const libraryLoaded = new Promise((resolve) => addEventListener("load", resolve));
  const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

  // Plotly reads a few tags and entities in any text.
  const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  const label = (name) => plain(name.length > LABEL_LENGTH ? `${name.slice(0, LABEL_LENGTH - 1)}…` : name);
  const describe = (rule) =>
    `${plain(ruleText(rule))}<br>support ${percent(rule.support)} · confidence ${percent(rule.confidence)}` +
    ` · lift ${significant.format(rule.lift)}`;

  /** Draws, and selects the node in a point's `customdata` when it is clicked. */
  async function plot(id, traces, layout) {
    await libraryLoaded;
    const isNew = !byId(id).data;
    const common = {
      font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: colour("muted") },
      paper_bgcolor: "transparent",
      plot_bgcolor: "transparent",
      hovermode: "closest",
      showlegend: false,
      uirevision: JSON.stringify(view.query()), // A zoom outlasts new versions, but not a new filter.
    };
    await Plotly.react(id, traces, { ...common, ...layout }, { displayModeBar: false, responsive: true });
    if (isNew)
      byId(id).on("plotly_click", ({ points: [{ customdata: node }] }) => node && view.change({ node }));
  }

  function drawScatter({ rules, total }) {
    byId("scatter-note").textContent =
      total > rules.length ? `${whole(rules.length)} of ${whole(total)} rules` : "";
    const axis = (text) => ({
      title: { text, standoff: 8 },
      tickformat: "~%",
      gridcolor: colour("line"),
      zeroline: false,
    });
    rules.sort((a, b) => a.lift - b.lift); // The strongest are drawn last, on top.
    const points = {
      mode: "markers",
      x: rules.map((rule) => rule.support),
      y: rules.map((rule) => rule.confidence),
      text: rules.map(describe),
      customdata: rules.map(({ consequent: [id], names }) => ({ id, name: names[id] })),
      hoverinfo: "text",
      marker: {
        size: 8,
        opacity: 0.8,
        symbol: rules.map((rule) => (rule.exact ? "circle" : "diamond")),
        color: rules.map((rule) => rule.lift),
        colorscale: [
          [0, "#5eead4"],
          [0.5, "#4f7be8"],
          [1, "#a21caf"],
        ],
        colorbar: { title: { text: "Lift" }, thickness: 8, outlinewidth: 0 },
      },
    };
    const isWide = Math.max(...points.x) > 5 * Math.min(...points.x);
    const xaxis = { ...axis("Support"), ...(isWide ? { type: "log", dtick: "D2" } : { type: "linear" }) };
    const layout = { xaxis, yaxis: axis("Confidence"), margin: { l: 56, r: 0, t: 8, b: 44 } };
    return plot("scatter", [points], layout);
  }

  /** The selected node, or else the consequent of the best rule, with its best rules. */
  async function loadGraph() {
    let centre = view.node;
    if (!centre) {
      const [best] = (await source.rules({ ...view.query(), limit: 1 })).rules;
      if (!best) return { rules: [], total: 0 };
      centre = { id: best.consequent[0], name: best.names[best.consequent[0]] };
    }
    return {
      centre,
      ...(await source.rules({ search: view.query().search, node: centre.id, limit: RULES_AROUND })),
    };
  }

  /** The centre in the middle, its rules on a ring, and their other nodes on a wider ring near those rules. */
  function arrange(centre, rules) {
    const others = (rule) => [...rule.antecedent, ...rule.consequent].filter((id) => id !== centre.id);
    const onRing = (radius, place, places) => {
      const angle = (2 * Math.PI * (place + 0.5)) / places;
      return { x: radius * Math.sin(angle), y: radius * Math.cos(angle) };
    };
    const dots = rules
      .toSorted((a, b) => others(a).join().localeCompare(others(b).join()))
      .map((rule, place) => ({ rule, place, ...onRing(0.5, place, rules.length) }));
    const uses = Map.groupBy(
      dots.flatMap((dot) => others(dot.rule).map((id) => ({ id, ...dot }))),
      (use) => use.id,
    );
    const meanPlace = (used) => used.reduce((sum, use) => sum + use.place, 0) / used.length;
    const outer = [...uses]
      .sort(([, a], [, b]) => meanPlace(a) - meanPlace(b))
      .map(([id, [{ rule }]], place) => ({ id, name: rule.names[id], ...onRing(1, place, uses.size) }));
    return { dots, nodes: [{ id: centre.id, name: centre.name, x: 0, y: 0 }, ...outer] };
  }

  function drawGraph({ centre, rules, total }) {
    byId("graph-name").textContent = centre?.name ?? "a node";
    byId("graph-note").textContent = total
      ? `best ${rules.length} of ${whole(total)} rules, a dot each`
      : "no rule names it";
    const { dots, nodes } = centre ? arrange(centre, rules) : { dots: [], nodes: [] };
    const nodeOf = new Map(nodes.map((node) => [node.id, node]));
    const arrow = (from, to, side) => ({
      ...{ x: to.x, y: to.y, ax: from.x, ay: from.y, axref: "x", ayref: "y", text: "", opacity: 0.55 },
      ...{ arrowcolor: colour(side), arrowhead: 2, arrowwidth: 1.3, standoff: 10, startstandoff: 7 },
    });
    const arrows = dots.flatMap((dot) => [
      ...dot.rule.antecedent.map((id) => arrow(nodeOf.get(id), dot, "antecedent")),
      ...dot.rule.consequent.map((id) => arrow(dot, nodeOf.get(id), "consequent")),
    ]);
    const at = (points) => ({ x: points.map(({ x }) => x), y: points.map(({ y }) => y), hoverinfo: "text" });
    const ruleDots = {
      ...at(dots),
      mode: "markers",
      hovertext: dots.map(({ rule }) => describe(rule)),
      marker: { size: dots.map(({ rule }) => 5 + 7 * rule.confidence), color: colour("muted"), opacity: 1 },
    };
    const nodeDots = {
      ...at(nodes),
      mode: "markers+text",
      text: nodes.map(({ name }, place) => (place ? label(name) : "")),
      hovertext: nodes.map(({ name }) => plain(name)),
      customdata: nodes.map(({ id, name }) => ({ id, name })),
      textposition: nodes.map(({ y }) => (y < 0 ? "bottom center" : "top center")),
      textfont: { color: colour("text") },
      cliponaxis: false,
      marker: {
        size: nodes.map((_, place) => (place ? 12 : 20)),
        color: nodes.map((_, place) => colour(place ? "card" : "accent")),
        line: { color: colour("accent"), width: 2.5 },
        opacity: 1,
      },
    };
    const hidden = (reach) => ({ visible: false, fixedrange: true, range: [-reach, reach] });
    const layout = {
      annotations: arrows,
      xaxis: hidden(1.35),
      yaxis: hidden(1.2),
      margin: { l: 0, r: 0, t: 0, b: 0 },
    };
    return plot("graph", [ruleDots, nodeDots], layout);
  }

  const scatter = panel(() => source.rules({ ...view.query(), limit: POINTS, spread: true }), drawScatter);
  const graph = panel(loadGraph, drawGraph);
  return { refresh: () => Promise.all([scatter(), graph()]) };
})();
