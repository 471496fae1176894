// A box that finds a product or category by its name or id: the combobox of the ARIA practices.

import { ask } from "../core/answers.js";
import { redraw } from "../core/app.js";
import { h } from "../core/dom.js";
import { counted, whole } from "../core/format.js";
import { filterQuery } from "./query.js";

const SHOWN = 12;
const TYPING_MILLISECONDS = 100;
const states = new Map();
const closed = () => ({ text: "", isOpen: false, activeId: undefined, isEntered: false });

const pathText = (node) => node.path.map((step) => step.name).join(" › ");

function remark(text, { value, error, isLoading }, takesAnyId) {
  if (error) return error.message;
  if (isLoading || !value) return "Searching…";
  if (value.total > SHOWN) return `${SHOWN} of ${whole(value.total)} matches. Type more, or choose one.`;
  if (value.total) return value.total === 1 ? "1 match." : `${value.total} matches. Choose one.`;
  const unknown = `Unknown: no rule names “${text}”${value.levels > 1 ? ", and it is not in the catalogue" : ""}.`;
  return takesAnyId ? `${unknown} Press Enter to try it as an id.` : unknown;
}

/** A whole name, or the beginning of the only match. The same words elsewhere in a name may be another product. */
function certainId(text, { value }, takesAnyId) {
  if (!value?.total) return value && takesAnyId && text;
  const [{ id, name }] = value.nodes;
  const begins = name.slice(0, text.length).localeCompare(text, "en", { sensitivity: "base" }) === 0;
  return (value.exact_matches > 0 || (value.total === 1 && begins)) && id;
}

/** Calls `onPick` with an id. Enter takes the marked option or a certain match, or else marks the first option. */
export function picker(id, label, onPick, { placeholder, takesAnyId = false } = {}) {
  if (!states.has(id)) states.set(id, closed());
  const state = states.get(id);
  const text = state.text.trim();
  const isOpen = (state.isOpen || state.isEntered) && text !== "";
  const answer = isOpen
    ? ask(id, "nodes", { ...filterQuery(), search: text.slice(0, 300), limit: SHOWN })
    : {};
  const nodes = answer.value?.nodes ?? [];
  const change = (changes) => {
    Object.assign(state, changes);
    redraw();
  };
  const pick = (nodeId) => {
    document.getElementById(id).value = "";
    change(closed());
    onPick(nodeId);
  };

  // Enter can come before the answer does.
  if (state.isEntered && !answer.isLoading) {
    const meant = nodes.find((node) => node.id === state.activeId)?.id ?? certainId(text, answer, takesAnyId);
    Object.assign(state, { isEntered: false, activeId: nodes[0]?.id });
    if (meant) queueMicrotask(() => pick(meant));
  }
  const active = nodes.findIndex((node) => node.id === state.activeId);

  function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      const from = nodes.findIndex((node) => node.id === state.activeId);
      const next = from < 0 && step < 0 ? -1 : (from + step) % nodes.length;
      change({ isOpen: true, activeId: nodes.at(next)?.id });
    } else if (event.key === "Enter" && !event.isComposing) {
      change({ text: event.target.value, isOpen: true, isEntered: true });
    } else if (event.key === "Escape") change({ isOpen: false });
    else return;
    event.preventDefault();
  }

  const option = (node, place) =>
    h(
      "li",
      {
        key: node.id,
        id: `${id}-${place}`,
        role: "option",
        "aria-selected": place === active,
        onclick: () => pick(node.id),
      },
      h("span", {}, node.name),
      h("small", { class: "count" }, node.matching ? counted(node.matching, "rule") : ""),
      h(
        "small",
        {},
        [pathText(node), node.id !== node.name && !node.children && node.id].filter(Boolean).join(" · "),
      ),
    );
  const input = h("input", {
    id,
    type: "text",
    role: "combobox",
    autocomplete: "off",
    spellcheck: "false",
    placeholder,
    "aria-autocomplete": "list",
    "aria-expanded": nodes.length > 0,
    "aria-controls": `${id}-options`,
    "aria-activedescendant": active < 0 ? undefined : `${id}-${active}`,
    oninput: ({ target }) => {
      clearTimeout(state.typing);
      Object.assign(state, { activeId: undefined, isEntered: false, isOpen: true });
      state.typing = setTimeout(() => change({ text: target.value }), TYPING_MILLISECONDS);
    },
    onfocus: (event) => change({ text: event.target.value, isOpen: true }),
    onblur: () => change({ isOpen: false }),
    onkeydown,
  });
  return h(
    "div",
    { class: "picker" },
    h("label", { for: id }, label),
    input,
    h(
      "div",
      { class: "choices", hidden: !isOpen, onmousedown: (event) => event.preventDefault() },
      h(
        "ul",
        { id: `${id}-options`, role: "listbox", "aria-label": label, hidden: !nodes.length },
        nodes.map(option),
      ),
      h("p", { role: "status" }, isOpen && remark(text, answer, takesAnyId)),
    ),
  );
}
