// Where the live page gets its answers: the service's own API.

import { parameters } from "../core/address.js";
import { isSliced } from "../parts/query.js";

const STATUS_MILLISECONDS = 4000;
const BUSY_RETRIES = 3;
const OF_THE_MODEL = new Set(["rules", "highlights", "nodes", "recommend", "export"]);

class Outage extends Error {
  isOutage = true;
}
const silent = () => new Outage("The service does not answer, so this cannot be shown.");
const locked = () => new Outage("Sign in to see this.");

/** Aborted while the service is away. That ends what was under way, and refuses what follows at once. */
let contact = new AbortController();
export let isLocked = false;

/** Gives a function that runs tasks in turn, so many at once. */
function queue(places) {
  const waiting = [];
  let running = 0;
  return async (task) => {
    if (++running > places) await new Promise((resolve) => waiting.push(resolve));
    try {
      return await task();
    } finally {
      running--;
      waiting.shift()?.();
    }
  };
}

// A browser opens six connections to a host, and one must stay free for the status. Questions go one at a
// time, since the service takes only a few from all its users.
const [readInTurn, askInTurn] = [queue(4), queue(1)];

/** Whether answering means reading baskets, which costs far more than reading the published rules. */
export const isQuestion = ({ path, query }) =>
  OF_THE_MODEL.has(path) ? isSliced(query) : !path.startsWith("changes/");

/** In few baskets almost anything is frequent. Slices with too many long itemsets are mined for pairs. */
const tooLarge = new Set();
const sliceKey = ({ where, since, until, before, after }) =>
  JSON.stringify([where, since, until, before, after]);
const mines = (path, query) => path === "compare" || (OF_THE_MODEL.has(path) && isSliced(query));
export const pairsNote = (query) =>
  tooLarge.has(sliceKey(query)) && " Pairs only, as longer rules are too many to mine here.";

function addressOf(path, query) {
  const limits = mines(path, query) && pairsNote(query) ? { max_length: 2 } : {};
  return `${OF_THE_MODEL.has(path) && isSliced(query) ? "slice/" : ""}${path}?${parameters({ ...query, ...limits })}`;
}

async function request(address, signal) {
  // Each further 401 would bring the browser's prompt back.
  if (isLocked) throw locked();
  let response;
  let body;
  try {
    response = await fetch(new URL(address, location.origin + location.pathname), { signal });
    isLocked ||= response.status === 401;
    body = await (response.headers.has("Content-Disposition") ? response.blob() : response.json());
  } catch {
    throw isLocked ? locked() : silent(); // A proxy's page in place of JSON is as good as no answer.
  }
  if (isLocked) throw locked();
  return { response, body };
}

async function answerOf(address, signal, retries = BUSY_RETRIES) {
  const { response, body } = await request(address, signal);
  if (response.ok) return body;
  if (response.status === 429 && retries) {
    await new Promise((resolve) => setTimeout(resolve, 1000 * response.headers.get("Retry-After")));
    return answerOf(address, signal, retries - 1);
  }
  const faults =
    Array.isArray(body.detail) && body.detail.map(({ loc, msg }) => `${loc.at(-1)}: ${msg}.`).join(" ");
  throw new Error(faults || body.detail || response.statusText);
}

export function get(path, query, interest) {
  const load = () => answerOf(addressOf(path, query), AbortSignal.any([contact.signal, interest]));
  if (!isQuestion({ path, query })) return readInTurn(load);
  const loadWithinLimits = () =>
    load().catch((error) => {
      const canShorten = mines(path, query) && !query.max_length && !pairsNote(query);
      if (!(canShorten && error.message.startsWith("Too large"))) throw error;
      tooLarge.add(sliceKey(query));
      return load();
    });
  return askInTurn(loadWithinLimits);
}

/** The status and the service's own clock, or undefined if it does not answer in time. */
export async function getStatus() {
  try {
    const { response, body } = await request("status", AbortSignal.timeout(STATUS_MILLISECONDS));
    if (!response.ok) throw silent();
    if (contact.signal.aborted) contact = new AbortController();
    return { status: body, clock: Date.parse(response.headers.get("Date")) };
  } catch {
    contact.abort();
    return undefined;
  }
}

/** A browser prints as soon as `beforeprint` returns, so this must not wait for a promise. */
export function rulesAtOnce(query) {
  if (contact.signal.aborted) throw silent();
  const call = new XMLHttpRequest();
  call.open("GET", addressOf("export", { ...query, format: "jsonl" }), false);
  call.send();
  if (call.status !== 200) throw silent();
  return call.responseText
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

export const csv = (query) => answerOf(addressOf("export", query), contact.signal);
