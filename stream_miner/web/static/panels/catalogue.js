// The catalogue as a tree, of which only the open branches are loaded.

import { adjust, view } from "../core/address.js";
import { ask } from "../core/answers.js";
import { redraw } from "../core/app.js";
import { h } from "../core/dom.js";
import { whole } from "../core/format.js";
import { answered, link, note } from "../parts/controls.js";
import { countQuery, picking, selected } from "../parts/query.js";

const STEP = 50;
const MOST_SHOWN = 1000;
const shown = new Map(); // How many children, by parent.
const shut = new Set(); // Branches that lead to the selection, and that the viewer has closed all the same.

function toggle(node, isOpen) {
  const onclick = () => {
    if (isOpen) shut.add(node.id + view.node);
    adjust({ open: isOpen ? view.open.filter((id) => id !== node.id) : [...view.open, node.id] });
    redraw();
  };
  const label = `What is in ${node.name}`;
  return h("button", {
    type: "button",
    class: "toggle",
    "aria-expanded": isOpen,
    "aria-label": label,
    onclick,
  });
}

function entry(node, path) {
  const isOpen = view.open.includes(node.id) || (path.has(node.id) && !shut.has(node.id + view.node));
  const state = (node.deleted && " (deleted)") || (node.retired && " (retired)");
  return h(
    "li",
    { key: node.id },
    h(
      "div",
      {},
      node.children > 0 ? toggle(node, isOpen) : h("span", { class: "toggle" }),
      link(
        picking(node.id),
        { "aria-current": node.id === view.node },
        h("span", {}, node.name, state),
        h("small", { class: "count" }, node.matching ? whole(node.matching) : ""),
      ),
    ),
    isOpen && node.children > 0 && branch(node.id, path),
  );
}

function more(parent, limit, total) {
  if (limit >= MOST_SHOWN) return note(`Search for the other ${whole(total - limit)}.`);
  const onclick = () => {
    shown.set(parent, Math.min(4 * limit, MOST_SHOWN));
    redraw();
  };
  return h("button", { type: "button", class: "more", onclick }, `Show more of ${whole(total)}`);
}

function branch(parent, path) {
  const limit = shown.get(parent) ?? STEP;
  return answered(
    ask(`branch ${JSON.stringify(parent)}`, "nodes", { ...countQuery(), parent, limit }),
    ({ nodes, total }) => [
      h(
        "ul",
        {},
        nodes.map((node) => entry(node, path)),
      ),
      total > limit && more(parent, limit, total),
    ],
  );
}

export function catalogue(hasCategories) {
  const path = new Set(view.node && selected().value?.nodes[0]?.path.map((step) => step.id));
  const counts = hasCategories && view.below !== "no" ? "it, or anything in it" : "it";
  return [
    note(`Beside each, the rules that name ${counts}.`),
    h("div", { id: "tree" }, branch(undefined, path)),
  ];
}
