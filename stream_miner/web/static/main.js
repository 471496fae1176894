// The figures in the header, and when each panel is drawn again.
"use strict";

(() => {
  const POLL_MILLISECONDS = 1500;
  const TYPING_MILLISECONDS = 150;
  const panels = [table, tree, basket, charts, ...(source.live ? [changes] : [])];
  let shownVersion;

  function drawFigures(model, status) {
    const kind = model.exact ? "exact" : "estimated";
    const exists = model.version !== null;
    const figures = {
      Model: exists ? element("span", { className: `badge ${kind}` }, kind) : "none yet",
      Rules: whole(model.total),
      Baskets: whole(model.baskets),
      ...(status && {
        "Model age": status.model ? ageOf(1000 * status.model.published_at) : "–",
        Lag: typeof status.lag === "number" ? `${whole(status.lag)} records` : "–",
      }),
    };
    const figure = ([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value));
    byId("figures").replaceChildren(...Object.entries(figures).map(figure));
    byId("deployment").textContent = status ? (status.name ?? "") : "report";
    setNotice("status", [status?.awaiting, ...(status?.problems ?? [])].filter(Boolean).join(" · "));
  }

  const poll = panel(
    () => Promise.all([source.rules({ limit: 0 }), source.status?.()]),
    async ([model, status]) => {
      drawFigures(model, status);
      const failed = [...notices.keys()].some((topic) => topic !== "status");
      if (model.version === shownVersion && !failed) return source.live && changes.refresh();
      shownVersion = model.version;
      await Promise.all(panels.map((each) => each.refresh()));
    },
  );

  // A hidden page asks nothing, so that the service can stop following the rules.
  async function keepPolling() {
    if (!document.hidden || shownVersion === undefined) await poll();
    if (source.live) setTimeout(keepPolling, POLL_MILLISECONDS);
  }

  document.addEventListener("viewchange", () => {
    byId("selection").hidden = !view.node;
    byId("selected-name").textContent = view.node?.name ?? "";
    table.turnTo(0);
    tree.refresh();
    charts.refresh();
  });

  let typing;
  byId("search").oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(view.change, TYPING_MILLISECONDS);
  };
  byId("with-subtree").onchange = () => view.change();
  byId("unselect").onclick = () => view.change({ node: null });
  byId("lately").hidden = !source.live;
  keepPolling();
})();
