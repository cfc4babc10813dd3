// Keeps the reader's place in each entry of the browser's history, for Back, Forward and a reload.
// The browser cannot do that itself, since a page is short until its calls are answered.
import { SECOND } from './format.js';

const SCROLL_PAUSE = SECOND / 4; // browsers limit how often the history may be written

let pending = 0;

/**
 * The state of the entry that the reader has just gone to. It is read at once, since the old page
 * stays until 'hashchange', and may meanwhile save its own place in that entry.
 * @type {any}
 */
let arrival = null;

/** @param {HTMLElement} main */
const placeIn = main => ({ top: scrollY, height: main.offsetHeight });

/** @param {HTMLElement} main */
export function startSavingPlace(main) {
  const save = () => history.replaceState({ place: placeIn(main) }, '');
  history.scrollRestoration = 'manual';
  addEventListener('popstate', event => { arrival = event.state ?? {}; });
  addEventListener('click', save, { capture: true }); // a link may follow a scroll at once
  addEventListener('scroll', () => {
    clearTimeout(pending);
    pending = setTimeout(save, SCROLL_PAUSE);
  });
}

/**
 * Gives `main` a new page, and scrolls to where the reader left this entry of the history. A new
 * entry starts at the top, unless the reader `stays` where they are.
 * @param {HTMLElement} main @param {boolean} stays @param {Node[]} page
 */
export function showInPlace(main, stays, page) {
  const place = (arrival ?? history.state)?.place ?? (stays && placeIn(main));
  arrival = null;
  clearTimeout(pending);
  history.replaceState(place ? { place } : null, '');
  main.style.cssText = place.top ? `min-height: ${place.height}px; overflow-anchor: none` : '';
  main.replaceChildren(...page);
  scrollTo(0, place.top ?? 0);
}
