// What the panels share. Names are only ever added to the page as text.
"use strict";

const byId = (id) => document.getElementById(id);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const significant = new Intl.NumberFormat("en", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
const whole = (number) => number.toLocaleString("en");
const percent = (fraction) => `${significant.format(100 * fraction)}%`;

function duration(seconds) {
  const units = [
    ["d", 86400],
    ["h", 3600],
    ["min", 60],
  ];
  const [unit, length] = units.find(([, length]) => seconds >= 2 * length) ?? ["s", 1];
  return `${Math.floor(Math.max(seconds, 0) / length)} ${unit}`;
}

/** A version is the miner's clock in milliseconds. */
const ageOf = (version) => duration((Date.now() - version) / 1000);

const sideText = (rule, side) => rule[side].map((id) => rule.names[id]).join(" + ");
const ruleText = (rule) => `${sideText(rule, "antecedent")} → ${sideText(rule, "consequent")}`;
const emptyNote = (text) => element("li", { className: "empty" }, text);

/** The filter that the table, the tree and the charts follow. `main.js` redraws when it changes. */
const view = {
  node: null,
  change: (changes) => {
    Object.assign(view, changes);
    document.dispatchEvent(new Event("viewchange"));
  },
  query: () => ({
    search: byId("search").value,
    [byId("with-subtree").checked ? "subtree" : "node"]: view.node?.id,
  }),
};

const notices = new Map();

function setNotice(topic, text) {
  text ? notices.set(topic, text) : notices.delete(topic);
  byId("notices").replaceChildren(...[...new Set(notices.values())].map((line) => element("p", {}, line)));
}

/** A function that loads and then draws. A slow answer never overwrites that of a later call. */
function panel(load, draw) {
  let calls = 0;
  const refresh = async () => {
    const call = ++calls;
    try {
      const answer = await load();
      if (call === calls) await draw(answer);
      setNotice(refresh, null);
    } catch (error) {
      setNotice(refresh, error instanceof TypeError ? "The service does not answer." : error.message);
    }
  };
  return refresh;
}
