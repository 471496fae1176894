// The page that the service and the report share. Each brings its own header, further tabs and source of answers.

import { go, view } from "./core/address.js";
import { drawNow, redraw, start } from "./core/app.js";
import { h } from "./core/dom.js";
import { basket } from "./panels/basket.js";
import { catalogue } from "./panels/catalogue.js";
import { noRules } from "./panels/empty.js";
import { filters, filtersInWords } from "./panels/filters.js";
import { glossary } from "./panels/glossary.js";
import { graph } from "./panels/graph.js";
import { highlights } from "./panels/highlights.js";
import { plot } from "./panels/plot.js";
import { printedRules } from "./panels/print.js";
import { selection } from "./panels/selection.js";
import { allRules } from "./panels/table.js";
import { takeAway } from "./panels/take-away.js";
import { link } from "./parts/controls.js";
import { picker } from "./parts/picker.js";
import { followsSelection, levelCount, matches, picking, wholeModel } from "./parts/query.js";

const wide = matchMedia("(min-width: 1000px)");
let isPrinting = false;

function sharedTabs(source, hasCategories) {
  const charts = () => (matches().value?.total === 0 ? noRules() : [graph(), plot()]);
  return {
    highlights: { title: "Highlights", draw: highlights, canExport: true },
    rules: {
      title: "All rules",
      draw: () => (isPrinting ? printedRules(source) : allRules()),
      canExport: true,
    },
    charts: { title: "Charts", draw: charts, canExport: true },
    basket: { title: "Try a basket", draw: () => basket(hasCategories) },
  };
}

/** On a phone these start closed, so that the rules are on the first screen. */
const folding = (id, title, ...content) =>
  h("details", { id, open: wide.matches }, h("summary", {}, title), ...content);

function chooser(levels, product) {
  const what = levels > 1 ? "product or category" : "product";
  const pick = (id) => go(picking(id));
  const chosen = filtersInWords();
  return [
    h(
      "section",
      { id: "chooser", "aria-label": "What to show" },
      picker("search", `What sells with a ${what}?`, pick, { placeholder: "Type a name" }),
      folding(
        "filters",
        ["Filters", chosen.length > 0 && `: ${chosen.join(", ")}`],
        filters(levels),
        product.slice?.(),
      ),
    ),
    h(
      "aside",
      { "aria-label": "Catalogue", tabindex: -1 },
      folding("catalogue", levels > 1 ? "Catalogue" : "Products", catalogue(levels > 1)),
    ),
  ];
}

function page(product) {
  const levels = levelCount();
  const tabs = { ...sharedTabs(product.source, levels > 1), ...product.tabs };
  const name = Object.hasOwn(tabs, view.tab) ? view.tab : "highlights";
  const tab = tabs[name];
  const isBare = wholeModel().value?.total === 0 && !product.slice;
  const tabLink = ([each, { title }]) =>
    link({ tab: each }, { "aria-current": each === name && "page" }, title);
  const skip = () => document.querySelector("main").focus();
  document.title = [tab.title, product.name(), "Stream Miner"].filter(Boolean).join(" · ");
  return [
    h(
      "header",
      {},
      h("button", { type: "button", class: "skip", onclick: skip }, "Skip to the rules"),
      h("h1", {}, "What sells together ", h("span", {}, product.name())),
      product.header(),
    ),
    product.notices(),
    isBare
      ? h("main", { class: "bare", tabindex: -1 }, noRules())
      : h(
          "div",
          { id: "columns" },
          chooser(levels, product),
          h(
            "main",
            { tabindex: -1 },
            h("nav", { id: "tabs", "aria-label": "Views" }, Object.entries(tabs).map(tabLink)),
            product.remarks?.(),
            followsSelection() && selection(),
            h("div", { class: "heading" }, h("h2", {}, tab.title), tab.canExport && takeAway(product.source)),
            h("div", { id: "panel", key: name }, tab.draw()),
          ),
        ),
    h("footer", {}, !isBare && glossary(levels > 1, product.terms), product.footer?.()),
  ];
}

export function show(product) {
  const setPrinting = (isOn) => () => {
    isPrinting = isOn;
    drawNow();
  };
  addEventListener("beforeprint", setPrinting(true));
  addEventListener("afterprint", setPrinting(false));
  wide.addEventListener("change", redraw);
  start(product.source, () => page(product));
}
