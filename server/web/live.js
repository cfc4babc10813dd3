// Keeps part of a page up to date, through outages.
import { Outage, Refusal } from './api.js';
import { show } from './dom.js';
import { SECOND } from './format.js';
import { problem } from './parts.js';

export const NEVER = Infinity;
const AFTER_OUTAGE = 2 * SECOND, AFTER_REFUSAL = 30 * SECOND;

/**
 * Waits `ms`, and then until the tab is visible. A hidden tab should make no calls, since a browser
 * shares six connections to a server among all its tabs.
 * @param {number} ms
 */
async function pause(ms) {
  if (ms > 0) await new Promise(resolve => setTimeout(resolve, ms));
  while (document.hidden)
    await new Promise(resolve =>
      document.addEventListener('visibilitychange', resolve, { once: true }));
}

/**
 * Runs `pass` again and again until `signal` aborts. Each pass returns how long to wait for the
 * next. A refusal is shown in `target`.
 * @param {Element} target
 * @param {AbortSignal} signal
 * @param {(signal: AbortSignal) => Promise<number>} pass
 * @returns {() => void} a function that aborts the current pass, and starts the next at once
 */
export function keepFresh(target, signal, pass) {
  let current = new AbortController();

  /** @param {AbortSignal} mine */
  async function attempt(mine) {
    try {
      return await pass(mine);
    } catch (error) {
      if (mine.aborted) return NEVER;
      if (error instanceof Outage) return AFTER_OUTAGE;
      if (!(error instanceof Refusal)) reportError(error);
      show(target, problem(error));
      return AFTER_REFUSAL;
    }
  }

  /** @param {AbortSignal} mine */
  async function repeat(mine) {
    while (!signal.aborted && !mine.aborted) {
      const wait = await attempt(mine);
      if (wait === NEVER) return;
      await pause(wait);
    }
  }

  function restart() {
    current.abort();
    current = new AbortController();
    repeat(current.signal);
  }

  signal.addEventListener('abort', () => current.abort());
  restart();
  return restart;
}
