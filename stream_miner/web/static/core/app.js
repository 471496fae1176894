// Draws the page whenever the address or an answer changes.

import { readAddress, view } from "./address.js";
import { drawing, isLoading, takeAnswersFrom } from "./answers.js";
import { patch } from "./dom.js";

const root = document.getElementById("page");
let layout;
let place; // What the viewer is looking at. When it changes, its top should be in sight.
let isScheduled = false;
let isPressed = false;

export function drawNow() {
  drawing(() => patch(root, layout()));
  root.dataset.loading = isLoading();
}

/** Nothing moves between a press and its release, which would swallow the click. */
export function redraw() {
  if (isScheduled) return;
  isScheduled = true;
  setTimeout(() => {
    isScheduled = false;
    if (!isPressed) drawNow();
  });
}

function release() {
  if (!isPressed) return;
  isPressed = false;
  redraw();
}

function followAddress() {
  const before = place;
  readAddress();
  place = JSON.stringify([view.tab, view.node, view.page, view.antecedent, view.consequent]);
  isPressed = false;
  drawNow();
  const main = document.querySelector("main");
  if (place !== before && main.getBoundingClientRect().top < 0) main.scrollIntoView();
}

export function start(source, describePage) {
  layout = describePage;
  takeAnswersFrom(source, redraw);
  addEventListener("hashchange", followAddress);
  // A list that the browser opens itself, as for a select, keeps the release to itself.
  addEventListener("pointerdown", (event) => {
    isPressed = event.button === 0 && !event.target.closest("select, input");
  });
  for (const name of ["pointerup", "pointercancel", "dragend", "keydown", "blur"])
    addEventListener(name, release);
  root.replaceChildren();
  followAddress();
}
