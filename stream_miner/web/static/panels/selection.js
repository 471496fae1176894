// The product or category that every panel is about.

import { go, view } from "../core/address.js";
import { h } from "../core/dom.js";
import { listed } from "../core/format.js";
import { choice, link, note, tick } from "../parts/controls.js";
import { picking, reachesCategories, selected } from "../parts/query.js";
import { SIDES } from "./filters.js";

// A node loses its name when it is deleted.
const lastNames = new Map();

function explanation(node) {
  if (node.deleted) return "It was deleted from the catalogue, or is set to be ignored, so no rule names it.";
  if (node.retired) return "It is retired: its sales still count for its categories, but no rule names it.";
  if (!node.matching && reachesCategories(node))
    return "No matching rule names it, so these are its categories' rules.";
  return undefined;
}

function scope(node) {
  const categories = listed(node.path.map((step) => step.name).reverse());
  const answer = (name) => (checked) => go({ [name]: checked ? "yes" : "no" });
  return h(
    "div",
    { class: "controls" },
    node.children > 0 && tick("Include everything in it", view.below !== "no", answer("below")),
    node.path.length > 0 &&
      tick(["Include its categories: ", categories], reachesCategories(node), answer("categories")),
    choice("Show", "side", [["", "Both directions"], ...Object.entries(SIDES)]),
  );
}

export function selection() {
  if (!view.node) return undefined;
  const { value } = selected();
  const node = value?.nodes[0];
  if (node && !node.deleted) lastNames.set(node.id, node.name);
  const name = lastNames.get(view.node) ?? node?.name ?? (value ? view.node : "…");
  const step = (above) => [link(picking(above.id), {}, above.name), " › "];
  return h(
    "section",
    { id: "selection", "aria-label": "Selection", tabindex: -1 },
    h(
      "div",
      { class: "heading" },
      h("p", {}, node?.path.map(step), h("strong", {}, name)),
      link({ ...picking(undefined), side: undefined }, { class: "button" }, "Clear selection"),
    ),
    node && scope(node),
    node && explanation(node) && note(explanation(node)),
    value && !node && note("Neither the catalogue nor any rule has this id now. It may have been deleted."),
  );
}
