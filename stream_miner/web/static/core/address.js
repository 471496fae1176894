// The whole view is in the address, after the #. Links change it, so Back, bookmarks and new tabs all work.

const TEXT = /./s;
const WHOLE = /^\d{1,7}$/;
const DAY = /^\d{4}-\d\d-\d\d$/;
const SWITCH = /^(yes|no)$/;

// What each field may hold. Anything else, as in a link that was cut off, counts as absent.
const FIELDS = {
  tab: /^[a-z]+$/,
  node: TEXT,
  below: SWITCH,
  categories: SWITCH,
  side: /^(antecedent|consequent)$/,
  level: /^(\d\d?|products|categories)$/,
  length: /^[2-9]$/,
  lift: /^\d+(\.\d+)?$/,
  across: /^[01]$/,
  sort: /^(lift|confidence|count)$/,
  order: /^asc$/,
  page: WHOLE,
  size: /^(25|100|500)$/,
  zoom: /^(-?\d+(\.\d+)?,){3}-?\d+(\.\d+)?$/,
  only: /^(products|categories)$/,
  from: DAY,
  to: DAY,
  other_from: DAY,
  other_to: DAY,
  last: /^\w+$/,
  chance: SWITCH,
  by: TEXT,
  version: /^\d{1,16}$/,
  kind: /^(entered|left|moved)$/,
};
const LISTS = ["open", "basket", "antecedent", "consequent", "where", "other_where"];

/** The present view. A field that is not set is undefined, or an empty list. */
export const view = {};

export function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const [name, pattern] of Object.entries(FIELDS)) {
    view[name] = pattern.test(given.get(name) ?? "") ? given.get(name) : undefined;
  }
  for (const name of LISTS) view[name] = [...new Set(given.getAll(name).filter(Boolean))];
}

/** Lists repeat their name, and what is not set is left out. */
export function parameters(fields) {
  const pairs = Object.entries(fields).flatMap(([name, values]) =>
    [values].flat().map((each) => [name, each]),
  );
  return new URLSearchParams(pairs.filter(([, value]) => (value ?? "") !== ""));
}

/** The address of the view with these changes. Unless they say otherwise, it is on the first page, zoomed out. */
export const addressWith = (changes) =>
  `#${parameters({ ...view, page: undefined, zoom: undefined, ...changes })}`;

export function go(changes) {
  location.hash = addressWith(changes);
  readAddress(); // The browser tells of the change later, and another change may come first.
}

/** For small things, such as a zoom, that Back should not have to step through. */
export function adjust(changes) {
  location.replace(addressWith({ page: view.page, zoom: view.zoom, ...changes }));
}
