// A job's log, followed as it grows.
import { LONG_POLL_S, get, getBytes } from './api.js';
import { download, h, show } from './dom.js';
import { SECOND, listed } from './format.js';
import { NEVER, keepFresh } from './live.js';
import { actionButton, card } from './parts.js';
import { Terminal, stretches } from './terminal.js';

const TAIL = 2 ** 20; // bytes of a long log that are read at first
const LINE_FEED = 10, CARRIAGE_RETURN = 13;

/** @param {{text: string, look: import('./terminal.js').Look}} stretch */
function drawStretch({ text, look }) {
  const style = listed('; ',
    look.colour && `color: ${look.colour}`, look.background && `background: ${look.background}`,
    look.bold && 'font-weight: 700', look.dim && 'opacity: 0.7',
    look.italic && 'font-style: italic', look.underline && 'text-decoration: underline');
  return style ? h('span', { style }, text) : text;
}

/** Draws the lines that have changed, and stays at the end unless the reader has scrolled away. */
class Screen {
  terminal = new Terminal();
  element = h('div.log', { tabindex: 0, role: 'region', 'aria-label': 'Output' });

  /** @type {Map<import('./terminal.js').Line, HTMLElement>} */
  #rows = new Map();

  /** @param {Uint8Array} part */
  write(part) {
    const { element, terminal } = this;
    const following = element.scrollHeight - element.scrollTop - element.clientHeight < 30;
    terminal.write(part);
    for (const [line, row] of this.#rows) {
      if (line === terminal.lines[0]) break;
      row.remove();
      this.#rows.delete(line);
    }
    for (const line of terminal.lines.filter(each => each.changed)) {
      const row = this.#rows.get(line) ?? element.appendChild(h('div'));
      this.#rows.set(line, row);
      row.replaceChildren(...stretches(line).map(drawStretch));
      line.changed = false;
    }
    if (following) element.scrollTop = element.scrollHeight;
  }
}

/** @param {string} id */
async function downloadLog(id) {
  const parts = [];
  for (let offset = 0, part; (part = await getBytes(`jobs/${id}/log`, { offset }))?.length;) {
    parts.push(part);
    offset += part.length;
  }
  download(`berth-${id}.log`, parts);
}

/** @param {Uint8Array} part that may start in the middle of a line */
const fromLineStart = part =>
  part.subarray(part.findIndex(byte => byte === LINE_FEED || byte === CARRIAGE_RETURN) + 1);

/** @param {string} id @param {AbortSignal} signal */
export function logCard(id, signal) {
  const screen = new Screen(), note = h('div.note');
  let start = -1, offset = 0;

  keepFresh(note, signal, async pass => {
    if (start < 0)
      offset = start = Math.max(0, (await get(`jobs/${id}/log/extent`, {}, pass)).size - TAIL);
    const part = await getBytes(`jobs/${id}/log`, { offset, wait: LONG_POLL_S }, pass);
    if (part?.length) screen.write(start > 0 && offset === start ? fromLineStart(part) : part);
    offset += part?.length ?? 0;
    const cut = start > 0 || screen.terminal.overflowed, blank = !part && offset === 0;
    show(note, cut && 'This is the end of a long log. Download has it all.',
      blank && 'The job printed nothing, or its log is no longer kept.');
    screen.element.hidden = blank;
    return part ? SECOND / 5 : NEVER;
  });
  return card('Log', actionButton('Download', () => downloadLog(id)), note, screen.element);
}
