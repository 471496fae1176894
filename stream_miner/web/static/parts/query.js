// The view as queries of the API. Every panel builds its own from these, so all follow the same choices.

import { view } from "../core/address.js";
import { ask, askAfresh } from "../core/answers.js";

const DAY_MILLISECONDS = 86_400_000;
const FIVE_OR_MORE = Array.from({ length: 20 }, (_, more) => 5 + more);

export const NO_FILTERS = { level: undefined, length: undefined, lift: undefined, across: undefined };
export const hasFilters = () => Object.keys(NO_FILTERS).some((name) => view[name]);

/** These tabs have their own products. Picking a node in one of them leads to its highlights. */
export const followsSelection = () => !["basket", "rule"].includes(view.tab);

export const picking = (node) => ({
  node,
  tab: followsSelection() ? view.tab : undefined,
  below: undefined,
  categories: undefined,
});

/** People name a period by its last day, and the API by the first moment after it. */
function dayAfter(day) {
  const next = new Date(Date.parse(day) + DAY_MILLISECONDS);
  return next.toJSON()?.slice(0, 10) ?? day;
}

/** The chosen baskets, or with the prefix `other_` those that they are compared with. */
export const sliceQuery = (prefix = "") => ({
  where: view[`${prefix}where`],
  since: view[`${prefix}from`],
  until: view[`${prefix}to`] && dayAfter(view[`${prefix}to`]),
});

export const isSliced = (query = sliceQuery()) => Boolean(query.where?.length || query.since || query.until);

export const shapeQuery = () => ({
  [/\d/.test(view.level) ? "level" : "only"]: view.level,
  length: view.length === "5" ? FIVE_OR_MORE : view.length,
  min_lift: view.lift,
  across: view.across,
  side: view.node && view.side,
});

export const filterQuery = () => ({ ...sliceQuery(), ...shapeQuery() });
export const countQuery = () => ({ ...filterQuery(), below: view.below !== "no" });
export const orderQuery = () => ({ sort: view.sort ?? "lift", order: view.order ?? "desc" });

/** The selected node as it is now, whatever it was called when it was picked. */
export const selected = () => ask(`node ${view.node}`, "nodes", { ...filterQuery(), id: view.node });

/** Unless the viewer has said otherwise, a node with no rules of its own borrows its categories'. */
export const reachesCategories = (node) =>
  view.categories ? view.categories === "yes" : node?.matching === 0 && !node.deleted && node.path.length > 0;

/** Undefined until the selected node has been looked up. */
export function selectionQuery() {
  if (!view.node) return {};
  const { value, isLoading } = selected();
  if (isLoading) return undefined;
  const through = reachesCategories(value?.nodes[0]);
  return { [view.below === "no" ? "node" : "subtree"]: view.node, through_categories: through || undefined };
}

export const ruleQuery = (more) => selectionQuery() && { ...filterQuery(), ...selectionQuery(), ...more };

export const wholeModel = () => ask("model", "rules", { limit: 0 });
export const matches = () => askAfresh("matches", "rules", ruleQuery({ limit: 0 }));
export const levelCount = () => ask("levels", "nodes", { limit: 0 }).value?.levels ?? 1;
