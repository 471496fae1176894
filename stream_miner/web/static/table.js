// The table of rules, a page at a time.
"use strict";

const table = (() => {
  const ROWS = 10;
  const page = { sort: "confidence", order: "desc", offset: 0, limit: ROWS };
  const sortable = document.querySelectorAll("th[data-sort]");

  function side(rule, name) {
    const chips = rule[name].map((id) => {
      const node = { id, name: rule.names[id] };
      return element(
        "button",
        { className: `chip ${name}`, title: id, onclick: () => view.change({ node }) },
        node.name,
      );
    });
    return element("td", {}, ...chips);
  }

  function row(rule) {
    const number = (...content) => element("td", { className: "number" }, ...content);
    const kind = rule.exact ? "exact" : "estimated";
    return element(
      "tr",
      {},
      side(rule, "antecedent"),
      side(rule, "consequent"),
      number(percent(rule.support)),
      number(element("progress", { value: rule.confidence }), percent(rule.confidence)),
      number(significant.format(rule.lift)),
      number(whole(rule.count)),
      element(
        "td",
        {},
        element("span", { className: `badge ${kind}`, title: `As of ${whole(rule.baskets)} baskets` }, kind),
      ),
    );
  }

  function draw({ rules, total }) {
    if (page.offset && !rules.length) return turnTo(0);
    const last = page.offset + rules.length;
    byId("rule-rows").replaceChildren(...rules.map(row));
    byId("range").textContent = total
      ? `${whole(page.offset + 1)}–${whole(last)} of ${whole(total)}`
      : "No rules";
    byId("previous").disabled = page.offset === 0;
    byId("next").disabled = last >= total;
    for (const header of sortable) {
      header.ariaSort = header.dataset.sort === page.sort ? `${page.order}ending` : null;
    }
  }

  const refresh = panel(() => source.rules({ ...view.query(), ...page }), draw);

  function turnTo(offset) {
    page.offset = Math.max(offset, 0);
    return refresh();
  }

  byId("previous").onclick = () => turnTo(page.offset - ROWS);
  byId("next").onclick = () => turnTo(page.offset + ROWS);
  for (const header of sortable) {
    header.onclick = () => {
      page.order = page.sort === header.dataset.sort && page.order === "desc" ? "asc" : "desc";
      page.sort = header.dataset.sort;
      turnTo(0);
    };
  }
  return { refresh, turnTo };
})();
