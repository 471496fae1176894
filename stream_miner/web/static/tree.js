// The taxonomy as a tree, of which only the open branches are loaded.
"use strict";

const tree = (() => {
  const FIRST_SHOWN = 50;
  const MOST_SHOWN = 1000;
  const open = new Map([[undefined, FIRST_SHOWN]]); // how many children to show, by parent; the roots have none

  async function load() {
    const branch = async ([parent, limit]) => [parent, await source.nodes({ parent, limit })];
    return new Map(await Promise.all([...open].map(branch)));
  }

  function show(parent, limit) {
    limit ? open.set(parent, limit) : open.delete(parent);
    refresh();
  }

  function item(node, branches) {
    const isOpen = branches.has(node.id);
    const toggle = element("button", {
      className: "toggle",
      disabled: !node.children,
      ariaExpanded: isOpen,
      ariaLabel: `Open or close ${node.name}`,
      onclick: () => show(node.id, isOpen ? 0 : FIRST_SHOWN),
    });
    const label = element(
      "button",
      {
        className: node.retired ? "node retired" : "node",
        title: node.retired ? `${node.id} (retired)` : node.id,
        ariaPressed: node.id === view.node?.id,
        onclick: () => view.change({ node }),
      },
      element("span", {}, node.name),
      element("small", {}, node.rules ? whole(node.rules) : ""),
    );
    const below = isOpen ? [element("ul", {}, ...items(node.id, branches))] : [];
    return element("li", {}, element("div", {}, toggle, label), ...below);
  }

  function items(parent, branches) {
    const { nodes, total } = branches.get(parent);
    const shown = nodes.map((node) => item(node, branches));
    if (total === nodes.length) return shown;
    const more = {
      className: "more",
      disabled: nodes.length >= MOST_SHOWN,
      onclick: () => show(parent, MOST_SHOWN),
    };
    return [...shown, element("li", {}, element("button", more, `${whole(total - nodes.length)} more`))];
  }

  const refresh = panel(load, (branches) => byId("tree").replaceChildren(...items(undefined, branches)));
  return { refresh };
})();
