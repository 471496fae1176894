// Charts by Plotly, which is large and so is loaded when the first one is shown.

import { redraw } from "../core/app.js";
import { h } from "../core/dom.js";

const drawnAs = new Map();
const darkMode = matchMedia("(prefers-color-scheme: dark)");
darkMode.addEventListener("change", redraw);
let library;

export const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

/** On a touch screen a drag must scroll the page. */
export const canDrag = () => !matchMedia("(pointer: coarse), (max-width: 699px)").matches;

/** The page holds the library's address or text in an element that does not run. */
function loadLibrary() {
  const held = document.getElementById("chart-library");
  const script = document.createElement("script");
  return new Promise((resolve, reject) => {
    script.onload = resolve;
    script.onerror = reject;
    script.src = held.dataset.src ?? URL.createObjectURL(new Blob([held.text], { type: "text/javascript" }));
    document.head.append(script);
  });
}

/** Plotly listens to the window for each chart, which would keep it alive. */
function forgetRemoved() {
  for (const element of drawnAs.keys()) {
    if (element.isConnected) continue;
    Plotly.purge(element);
    drawnAs.delete(element);
  }
}

export const axis = (title, more) => ({
  title: { text: title, standoff: 8 },
  automargin: true,
  gridcolor: colour("line"),
  zeroline: false,
  fixedrange: !canDrag(),
  ...more,
});

/** Plotly reads tags in any text, so give it numbers and dates, and no names. */
export function chart(label, traces, layout, handlers = {}) {
  async function drawn(element) {
    const whole = {
      font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: colour("muted") },
      paper_bgcolor: "transparent",
      plot_bgcolor: "transparent",
      showlegend: false,
      dragmode: canDrag() && "zoom",
      margin: { l: 8, r: 8, t: 8, b: 8 },
      ...layout,
    };
    const description = JSON.stringify([traces, whole]);
    if (drawnAs.get(element) === description) return;
    drawnAs.set(element, description);
    try {
      library ??= loadLibrary();
      await library;
    } catch {
      library = undefined; // The service is away. The next redraw tries again.
      drawnAs.delete(element);
      return;
    }
    forgetRemoved();
    if (!element.isConnected) return;
    const options = { displayModeBar: false, responsive: true, showTips: false, doubleClick: "autosize" };
    await Plotly.react(element, traces, whole, options);
    for (const [name, handler] of Object.entries(handlers)) {
      element.removeAllListeners(name);
      element.on(name, handler);
    }
  }
  return h("div", { class: "chart", role: "img", "aria-label": label, drawn });
}
