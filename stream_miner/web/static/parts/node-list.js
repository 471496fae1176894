// A list of nodes in the view, such as a basket, with a box to add to it.

import { go, view } from "../core/address.js";
import { ask } from "../core/answers.js";
import { h } from "../core/dom.js";
import { chip } from "./controls.js";
import { picker } from "./picker.js";
import { sliceQuery } from "./query.js";

export function nodeList(name, label, takesAnyId = false) {
  const ids = view[name];
  const { value, isLoading } = ids.length ? ask(`${name} names`, "nodes", { ...sliceQuery(), id: ids }) : {};
  const text = (id) =>
    value?.nodes.find((node) => node.id === id)?.name ?? (value && !isLoading ? `${id} (in no rule)` : id);
  const add = (id) => go({ [name]: [...view[name], id] });
  return h(
    "div",
    { id: `${name}-list`, tabindex: -1 },
    picker(`${name}-picker`, label, add, { placeholder: "Add by name", takesAnyId }),
    h(
      "div",
      { class: "chips" },
      ids.map((id) => chip(id, text(id), { [name]: ids.filter((other) => other !== id) })),
    ),
  );
}
