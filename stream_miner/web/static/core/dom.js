// Panels describe what should be on the page, and `patch` changes only what differs. So focus, typing and
// selected text outlast a redraw. Names reach the page as text nodes and attribute values, never as markup.

const SVG = "http://www.w3.org/2000/svg";
const PROPERTIES = new Set(["value", "checked", "selected", "open"]);
const drawn = new WeakMap(); // For each element, its last properties and its children by key.

/** Besides attributes, `props` takes `on…` handlers, a `key` among siblings, and `drawn(element)`. */
export const h = (tag, props, ...children) => ({ tag, props: props ?? {}, children });

/** A child without a key is known by its place, which an absent sibling does not shift. */
function keyed(children, prefix = "") {
  return children.flatMap((child, place) => {
    if (Array.isArray(child)) return keyed(child, `${prefix}${place}.`);
    if (!child && child !== 0) return [];
    return [[`${child.tag} ${prefix}${child.props?.key ?? `#${place}`}`, child]];
  });
}

function create(parent, { tag }) {
  if (!tag) return document.createTextNode("");
  return document.createElementNS(tag === "svg" ? SVG : parent.namespaceURI, tag);
}

function setProp(element, name, value) {
  if (name.startsWith("on") || PROPERTIES.has(name)) element[name] = value ?? "";
  else if (name === "style") element.style.cssText = value ?? "";
  else if (value === undefined || (value === false && !name.startsWith("aria-")))
    element.removeAttribute(name);
  else element.setAttribute(name, value);
}

function update(node, child) {
  if (!child.tag) {
    if (node.data !== String(child)) node.data = child;
    return;
  }
  const { key: _key, drawn: onDrawn, ...props } = child.props;
  const before = drawn.get(node)?.props ?? {};
  for (const name of Object.keys({ ...before, ...props })) {
    if (props[name] !== before[name]) setProp(node, name, props[name]);
  }
  patch(node, child.children, props);
  if (onDrawn) queueMicrotask(() => onDrawn(node));
}

/** Moving an element takes its focus away, so the others move around it. */
function arrange(parent, nodes) {
  if (!nodes.length) return;
  const focused = nodes.findIndex((node) => node.contains(document.activeElement));
  const fixed = Math.max(focused, 0);
  if (!nodes[fixed].parentNode) parent.prepend(nodes[fixed]);
  for (let at = fixed - 1; at >= 0; at--) {
    if (nodes[at].nextSibling !== nodes[at + 1]) nodes[at + 1].before(nodes[at]);
  }
  for (let at = fixed + 1; at < nodes.length; at++) {
    if (nodes[at].previousSibling !== nodes[at - 1]) nodes[at - 1].after(nodes[at]);
  }
}

export function patch(parent, children, props = {}) {
  const before = drawn.get(parent)?.nodes ?? new Map();
  const nodes = new Map();
  for (const [key, child] of keyed(children)) {
    nodes.set(key, before.get(key) ?? create(parent, child));
    update(nodes.get(key), child);
  }
  const gone = [...before].filter(([key]) => !nodes.has(key)).map(([, node]) => node);
  const losesFocus = gone.find((node) => node.contains(document.activeElement));
  const place = [...before.values()].indexOf(losesFocus);
  for (const node of gone) node.remove();
  arrange(parent, [...nodes.values()]);
  drawn.set(parent, { props, nodes });
  if (losesFocus) focusNear([...nodes.values()][Math.min(place, nodes.size - 1)], parent);
}

/** What had the focus has gone. Tab should go on from there, and not from the top of the page. */
function focusNear(successor, parent) {
  const target = successor?.querySelector?.("a, button, input") ?? parent.closest("[tabindex]");
  target?.focus({ preventScroll: true });
}
