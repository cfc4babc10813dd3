// Draws a terminal, and stays at its end unless the reader has scrolled away.
import { h } from './dom.js';
import { listed } from './format.js';
import { SCREEN_STYLE, colourStyle } from './terminal-colours.js';
import { PLAIN, Terminal, stretches } from './terminal.js';

const NEAR_END = 30; // pixels

/** @param {{text: string, look: import('./terminal.js').Look}} stretch */
const drawStretch = ({ text, look }) => look === PLAIN ? text : h('span', {
  style: listed('; ', colourStyle(look), look.bold && 'font-weight: 700',
    look.italic && 'font-style: italic', look.underline && 'text-decoration: underline'),
}, text);

export class Screen {
  terminal = new Terminal();

  #view = h('div.log',
    { tabindex: 0, role: 'region', 'aria-label': 'Output', style: SCREEN_STYLE });
  #toEnd = h('button.primary', { type: 'button', hidden: true, onclick: () => {
    this.#follow(true);
    this.#view.focus({ preventScroll: true });
  } }, 'Go to the end');
  element = h('div.log-frame', this.#view, this.#toEnd);

  /** @type {Map<import('./terminal.js').Line, HTMLElement>} */
  #rows = new Map();
  #following = true;
  /** The view's size and position when it was last looked at. */
  #seen = { width: 0, height: 0, top: 0 };

  /** @param {AbortSignal} signal */
  constructor(signal) {
    const resizes = new ResizeObserver(() => this.#follow(this.#following));
    resizes.observe(this.#view);
    signal.addEventListener('abort', () => resizes.disconnect());
    this.#view.addEventListener('scroll', () => this.#noteScroll());
  }

  #measure() {
    const { clientWidth: width, clientHeight: height, scrollTop: top } = this.#view;
    return { width, height, top };
  }

  /** A view scrolls by itself when its size changes, which is not the reader's leaving the end. */
  #noteScroll() {
    const seen = this.#seen, now = this.#seen = this.#measure();
    if (now.width !== seen.width || now.height !== seen.height || now.top === seen.top) return;
    const atEnd = this.#view.scrollHeight - now.top - now.height < NEAR_END;
    this.#following = atEnd || (this.#following && now.top > seen.top);
    this.#toEnd.hidden = this.#following;
  }

  /** @param {boolean} following */
  #follow(following) {
    this.#following = this.#toEnd.hidden = following;
    if (following) this.#view.scrollTop = this.#view.scrollHeight;
    this.#seen = this.#measure();
  }

  #drawChanges() {
    const { lines } = this.terminal;
    for (const [line, row] of this.#rows) {
      if (line === lines[0]) break;
      row.remove();
      this.#rows.delete(line);
    }
    for (const line of lines.filter(each => each.changed)) {
      const row = this.#rows.get(line) ?? this.#view.appendChild(h('div'));
      this.#rows.set(line, row);
      row.replaceChildren(...stretches(line).map(drawStretch));
      line.changed = false;
    }
  }

  /** @param {Uint8Array} part */
  write(part) {
    this.#noteScroll();
    this.terminal.write(part);
    this.#drawChanges();
    this.#follow(this.#following);
  }

  /**
   * Shows a terminal that has read the log from further back, and keeps the reader's place.
   * @param {Terminal} terminal
   */
  replace(terminal) {
    this.#noteScroll();
    const fromEnd = this.#view.scrollHeight - this.#view.scrollTop;
    this.terminal = terminal;
    this.#drawChanges();
    this.#view.scrollTop = this.#view.scrollHeight - fromEnd;
    this.#follow(this.#following);
  }

  /**
   * Runs `extend`, which adds earlier lines, and shows where those meet the lines before it.
   * @param {() => Promise<void>} extend
   */
  async showAdded(extend) {
    const view = this.#view, height = view.scrollHeight;
    await extend();
    view.scrollTop = view.scrollHeight - height - view.clientHeight / 2;
    this.#follow(view.scrollHeight - view.scrollTop - view.clientHeight < NEAR_END);
  }
}
