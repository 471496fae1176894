// Follows the service: whether it is well, how fresh the figures are, and when to ask for them again.

import { renew } from "../core/answers.js";
import { redraw } from "../core/app.js";
import { h } from "../core/dom.js";
import { counted, duration } from "../core/format.js";
import { getStatus, isLocked, isQuestion } from "./service.js";

const POLL_MILLISECONDS = 1500;
const QUESTION_MILLISECONDS = 30_000;
// A few records are always on their way.
const NOTABLE_LAG = 1000;

export let status;
let heard; // The service's clock, and the page's timer at that moment. The viewer's clock may be wrong.
let isAway = false;
let isPaused = false;

const serviceTime = () => heard.clock + performance.now() - heard.at;
const hasSelectedText = () => !getSelection().isCollapsed;
const isHeld = () => isPaused || hasSelectedText();
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** A version is the miner's clock in milliseconds. */
export const secondsSince = (version) => (heard ? (serviceTime() - version) / 1000 : undefined);
export const ageOf = (version) => (heard ? `${duration(secondsSince(version))} ago` : "");

async function watchStatus() {
  while (!isLocked) {
    if (!document.hidden || !heard) {
      const answer = await getStatus();
      isAway = !answer;
      if (answer) [status, heard] = [answer.status, { clock: answer.clock, at: performance.now() }];
      redraw();
    }
    await pause(POLL_MILLISECONDS);
  }
}

function isDue(slot) {
  if (slot.error?.isOutage) return true;
  if (isHeld()) return false;
  if (isQuestion(slot) && performance.now() - slot.askedAt < QUESTION_MILLISECONDS) return false;
  return slot.error || slot.value.version !== (status?.model?.version ?? null);
}

/** A hidden page asks nothing. A large model is asked less often, so a viewer takes a small share of the service. */
async function watchVersions(ofQuestions) {
  let took = 0;
  while (!isLocked) {
    await pause(Math.max(POLL_MILLISECONDS, Math.min(4 * took, QUESTION_MILLISECONDS)));
    const started = performance.now();
    if (!(document.hidden || isAway)) await renew((slot) => isQuestion(slot) === ofQuestions && isDue(slot));
    took = isAway ? 0 : performance.now() - started;
  }
}

/** Questions are renewed apart, so that a slow one holds nothing else up. */
export const watch = () => Promise.all([watchStatus(), watchVersions(false), watchVersions(true)]);

/** A kind, a word or two, and sentences for the banner. */
function condition() {
  if (isLocked) {
    const again = h("button", { type: "button", onclick: () => location.reload() }, "Sign in");
    return [
      "bad",
      "Signed out",
      [["The service wants its password, so nothing here is being updated. ", again]],
    ];
  }
  if (isAway)
    return ["bad", "Not answering", ["The service does not answer. The figures here may be out of date."]];
  if (!status) return ["caution", "Connecting", []];
  const sentences = [...status.problems, status.awaiting].filter(Boolean);
  if (status.problems.length) return ["bad", "Needs attention", sentences];
  if (status.awaiting) return ["caution", "Waiting", sentences];
  if (status.lag >= NOTABLE_LAG)
    return ["caution", `Catching up: ${counted(status.lag, "message")} to read`, []];
  return ["good", "Service healthy", []];
}

export function health() {
  const [kind, word] = condition();
  const onclick = () => {
    isPaused = !isPaused;
    redraw();
  };
  return [
    h("span", { id: "health", class: `badge ${kind}` }, word),
    h("button", { type: "button", onclick }, isPaused ? "Resume updates" : "Pause updates"),
  ];
}

export const heldNote = () =>
  (isPaused && "Paused") || (hasSelectedText() && "Paused while text is selected");

export const notices = () =>
  h(
    "div",
    { id: "notices", role: "status" },
    condition()[2].map((each) => h("p", {}, each)),
  );
