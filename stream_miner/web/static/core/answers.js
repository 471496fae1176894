// The answers that the page is showing. A panel asks for what it needs each time that it is drawn, and is drawn
// again when that has come.

const slots = new Map();
const askedNow = new Set();
let source;
let onAnswer;

/** `from.get(path, query, signal)` gives an answer as the HTTP API does. */
export function takeAnswersFrom(from, redraw) {
  source = from;
  onAnswer = redraw;
}

async function load({ path, query, interest }) {
  const askedAt = performance.now();
  try {
    return { value: await source.get(path, query, interest.signal), error: undefined, askedAt };
  } catch (error) {
    return { error, askedAt };
  }
}

async function fill(slot) {
  Object.assign(slot, { value: undefined, isLoading: false }, await load(slot));
  onAnswer();
}

/**
 * Gives `{ value, error, isLoading }`. While a changed query loads, `value` is still that of the slot's last
 * one, so that the page does not flicker. If the query fails, that value goes. Without a query, the slot
 * waits for one.
 */
export function ask(name, path, query) {
  const key = JSON.stringify([path, query]);
  askedNow.add(name);
  if (slots.get(name)?.key !== key) {
    const last = slots.get(name);
    const slot = { key, path, query, isLoading: true, value: last?.value, interest: new AbortController() };
    last?.interest.abort();
    slots.set(name, slot);
    if (query) fill(slot);
  }
  return slots.get(name);
}

/** Waits for the answer to this very query. */
export function askAfresh(name, path, query) {
  const slot = ask(name, path, query);
  return slot.isLoading ? { ...slot, value: undefined } : slot;
}

/** Runs `draw`, and forgets the answers that it no longer asked for. */
export function drawing(draw) {
  askedNow.clear();
  draw();
  for (const name of slots.keys()) if (!askedNow.has(name)) slots.delete(name);
}

export const isLoading = () => [...slots.values()].some((slot) => slot.isLoading);

/** Asks again for the answers that are due. Those that still are, when all have come, change together. */
export async function renew(isDue) {
  const due = [...slots.values()].filter((slot) => !slot.isLoading && isDue(slot));
  const outcomes = await Promise.all(due.map(load));
  for (const [place, slot] of due.entries()) if (isDue(slot)) Object.assign(slot, outcomes[place]);
  if (due.length) onAnswer();
}
