// The box to try a basket in.
"use strict";

const basket = (() => {
  const input = byId("basket-input");
  const names = new Map(); // of the items in the basket, by id
  const matches = (text) => source.nodes({ search: text.slice(0, 100), limit: 20 });

  function offer({ item, name, rule }) {
    return element(
      "li",
      {},
      element(
        "button",
        { className: "chip consequent", title: "Add to the basket", onclick: () => add(item, name) },
        name,
      ),
      element("b", {}, percent(rule.confidence)),
      element("small", {}, `with ${sideText(rule, "antecedent")} · lift ${significant.format(rule.lift)}`),
    );
  }

  function draw({ recommendations }) {
    const chip = ([id, name]) =>
      element(
        "button",
        { className: "chip antecedent removable", title: "Remove", onclick: () => remove(id) },
        name,
      );
    const none = emptyNote(
      names.size ? "No rule applies to this basket." : "Add items to see what the rules suggest.",
    );
    byId("basket").replaceChildren(...[...names].map(chip));
    byId("recommendations").replaceChildren(
      ...(recommendations.length ? recommendations.map(offer) : [none]),
    );
  }

  const query = () => ({ items: [...names.keys()], only: byId("only").value || null, limit: 5 });
  const refresh = panel(() => (names.size ? source.recommend(query()) : { recommendations: [] }), draw);

  function add(id, name) {
    names.set(id, name);
    refresh();
  }

  function remove(id) {
    names.delete(id);
    refresh();
  }

  input.oninput = panel(
    () => (input.value.trim() ? matches(input.value) : { nodes: [] }),
    ({ nodes }) =>
      byId("basket-choices").replaceChildren(...nodes.map(({ id, name }) => new Option(name, id))),
  );

  // An id, else a name, else the text as it is: an item that no rule knows is still a fair thing to try.
  byId("basket-form").onsubmit = async (event) => {
    event.preventDefault();
    const text = input.value;
    input.value = "";
    if (!text.trim()) return;
    const { nodes } = await matches(text);
    const node =
      nodes.find(({ id }) => id === text) ??
      nodes.find(({ name }) => name.toLowerCase() === text.toLowerCase());
    add(node?.id ?? text, node?.name ?? text);
  };
  byId("only").onchange = refresh;
  return { refresh };
})();
