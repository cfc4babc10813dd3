// A job's log, followed as it grows.
import { LONG_POLL_S, get, getBytes } from './api.js';
import { download, h, show } from './dom.js';
import { SECOND } from './format.js';
import { NEVER, keepFresh } from './live.js';
import { Screen } from './log-screen.js';
import { actionButton, card, sentence } from './parts.js';
import { Terminal } from './terminal.js';

// Progress bars can take megabytes for one line. So a log is read backwards, in growing steps,
// until there are enough lines.
const FIRST_STEP = 2 ** 20, GROWTH = 4;
const FIRST_BYTES = 16 * 2 ** 20, FIRST_LINES = 5000, MOST_LINES = 40_000;
const LINE_FEED = 10, CARRIAGE_RETURN = 13;

/**
 * The log's bytes from `offset` up to `end`, or to its present end.
 * @param {string} id @param {number} offset @param {number} end @param {AbortSignal} [signal]
 */
async function readRange(id, offset, end, signal) {
  const parts = [];
  while (offset < end) {
    const part = await getBytes(`jobs/${id}/log`, { offset }, signal);
    if (!part?.length) break;
    parts.push(part.subarray(0, end - offset));
    offset += part.length;
  }
  return parts;
}

/** @param {Uint8Array} part that may start in the middle of a line */
const fromLineStart = part =>
  part.subarray(part.findIndex(byte => byte === LINE_FEED || byte === CARRIAGE_RETURN) + 1);

/** The part of a log that a screen shows: what is left of the bytes from `start` to `end`. */
class ShownLog {
  start = 0;
  end = -1; // until the log's size is known

  /** @param {string} id @param {Screen} screen @param {AbortSignal} signal */
  constructor(id, screen, signal) {
    this.id = id;
    this.screen = screen;
    this.signal = signal;
  }

  get hasEarlier() {
    return this.start > 0 || this.screen.terminal.overflowed;
  }

  /**
   * Shows the last `lines` lines before `end`, or as many as the last `most` bytes have.
   * @param {number} end @param {number} lines @param {number} most
   */
  async readBack(end, lines, most) {
    /** @type {Uint8Array[]} */
    const parts = [];
    for (let start = end, step = FIRST_STEP, done = false; !done; step *= GROWTH) {
      const earlier = Math.max(0, end - step), terminal = new Terminal(lines);
      parts.unshift(...await readRange(this.id, earlier, start, this.signal));
      start = earlier;
      for (const part of parts)
        terminal.write(start > 0 && part === parts[0] ? fromLineStart(part) : part);
      done = start === 0 || terminal.overflowed || step >= most;
      if (done || terminal.lines.length > this.screen.terminal.lines.length)
        this.screen.replace(terminal);
      if (done) Object.assign(this, { start, end });
    }
  }

  /** How many lines the screen needs room for, to show more. */
  get nextLines() {
    const { overflowed, mostLines } = this.screen.terminal;
    return overflowed ? 2 * mostLines : mostLines;
  }

  readEarlier() {
    const most = GROWTH * Math.max(FIRST_BYTES, this.end - this.start);
    return this.screen.showAdded(() => this.readBack(this.end, this.nextLines, most));
  }

  /**
   * Waits for more of the log, and shows it. Returns false once the log has ended.
   * @param {AbortSignal} signal
   */
  async readOn(signal) {
    const part = await getBytes(`jobs/${this.id}/log`,
      { offset: this.end, wait: LONG_POLL_S }, signal);
    signal.throwIfAborted();
    if (part?.length) this.screen.write(part);
    this.end += part?.length ?? 0;
    return part !== null;
  }
}

/** @param {string} id @param {AbortSignal} signal */
export function logCard(id, signal) {
  const screen = new Screen(signal), log = new ShownLog(id, screen, signal);
  const notes = h('div.log-notes');
  let readsEarlier = false;

  /** Following rests meanwhile, so that the end of the shown part stays where it is. */
  async function showEarlier() {
    readsEarlier = true;
    restart();
    try {
      await log.readEarlier();
    } finally {
      readsEarlier = false;
      restart();
    }
  }

  /** @param {?string} cut the server's sentence */
  const drawNotes = cut => show(notes,
    cut && h('p.notice', { 'data-tone': 'warn', 'data-key': 'cut' }, sentence(cut)),
    log.hasEarlier && h('p.note', 'This is the end of a long log. ', log.nextLines > MOST_LINES
      ? 'Download has earlier lines.' : actionButton('Show earlier lines', showEarlier)));

  const restart = keepFresh(notes, signal, async pass => {
    if (readsEarlier) return NEVER;
    /** @type {{size: number, cut: ?string}} */
    const extent = await get(`jobs/${id}/log/extent`, {}, pass);
    if (log.end < 0) await log.readBack(extent.size, FIRST_LINES, FIRST_BYTES);
    drawNotes(extent.cut);
    if (await log.readOn(pass)) return log.end < extent.size ? 0 : SECOND / 5;
    screen.element.hidden = log.end === 0;
    if (log.end === 0)
      show(notes, h('p.note', 'The job printed nothing, or its log is no longer kept.'));
    return NEVER;
  });
  const save = async () => download(`berth-${id}.log`, await readRange(id, 0, Infinity));
  return card('Log', actionButton('Download', save), notes, screen.element);
}
