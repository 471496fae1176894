// Controls that read and write a field of the view, and the frame around an answer.

import { addressWith, go, view } from "../core/address.js";
import { h } from "../core/dom.js";
import { whole } from "../core/format.js";

export const link = (changes, props, ...content) =>
  h("a", { href: addressWith(changes), ...props }, ...content);
export const note = (...content) => h("p", { class: "note" }, ...content);
export const field = (label, control) => h("label", { class: "field" }, h("span", {}, label), control);

/** `options` are pairs of a value and its text. One that came with the address is added. */
export function select(label, value, options, onChoose) {
  const all = options.some(([each]) => each === value) ? options : [...options, [value, value]];
  const option = ([each, text]) => h("option", { key: each, value: each, selected: each === value }, text);
  return field(label, h("select", { onchange: (event) => onChoose(event.target.value) }, all.map(option)));
}

export const choice = (label, name, options) =>
  select(label, view[name] ?? "", options, (value) => go({ [name]: value }));

export function tick(label, checked, onTick) {
  const box = h("input", { type: "checkbox", checked, onchange: (event) => onTick(event.target.checked) });
  return h("label", { class: "tick" }, box, h("span", {}, label));
}

export function chip(key, name, changes) {
  const cross = h("span", { "aria-hidden": true }, " ×");
  return link(changes, { class: "chip", key, "aria-label": `Remove ${name}` }, name, cross);
}

/** Draws an answer's value, or says why there is none. */
export function answered({ value, error, isLoading }, draw) {
  return h(
    "div",
    { class: "answer", "aria-busy": isLoading },
    error && !(value && error.isOutage) && h("p", { class: "failure", role: "alert" }, error.message),
    value ? draw(value) : isLoading && note("Loading…"),
  );
}

const pageSize = () => Number(view.size ?? 25);
const pageNumber = () => Math.max(Number(view.page ?? 1), 1);
export const paging = () => ({
  offset: Math.min((pageNumber() - 1) * pageSize(), 2 ** 30),
  limit: pageSize(),
});

/** It stands above its rows, so that Next stays under the pointer from page to page. */
export function pager(total) {
  const { offset, limit } = paging();
  const last = Math.max(Math.ceil(total / limit), 1);
  const turnTo = (page) => go({ page: Math.min(Math.max(Math.round(page) || 1, 1), last) });
  const step = (text, page, isOff) =>
    h("button", { type: "button", "aria-disabled": isOff, onclick: () => isOff || turnTo(page) }, text);
  const jump = {
    type: "number",
    min: 1,
    max: last,
    value: pageNumber(),
    onchange: (event) => turnTo(event.target.value),
    onkeydown: (event) => {
      if (event.key === "Enter") turnTo(event.target.value);
    },
  };
  const range = `${whole(offset + 1)}–${whole(Math.min(offset + limit, total))} of ${whole(total)}`;
  return h(
    "nav",
    { class: "pager", "aria-label": "Pages" },
    step("Previous", pageNumber() - 1, offset === 0),
    step("Next", pageNumber() + 1, pageNumber() >= last),
    h("label", {}, "Page ", h("input", jump), ` of ${whole(last)}`),
    choice("Rows", "size", [
      ["", "25"],
      ["100", "100"],
      ["500", "500"],
    ]),
    h(
      "span",
      { class: "range" },
      offset < total ? range : `The ${whole(total)} rows end on page ${whole(last)}`,
    ),
  );
}

/** `columns` are `{ title, cell(row) }`, with `isNumber` and `heading` where they apply. */
export function table(caption, columns, rows, keyOf) {
  const kind = (column) => (column.isNumber ? "number" : undefined);
  const head = (column) =>
    h(
      "th",
      { scope: "col", class: kind(column), "aria-sort": column.sorted },
      column.heading ?? column.title,
    );
  const cell = (row) => (column) =>
    h("td", { class: kind(column), "data-title": column.title }, column.cell(row));
  return h(
    "table",
    { "aria-label": caption },
    h("thead", {}, h("tr", {}, columns.map(head))),
    h(
      "tbody",
      {},
      rows.map((row) => h("tr", { key: keyOf(row) }, columns.map(cell(row)))),
    ),
  );
}
