// What a terminal would show of a log: progress bars redraw their lines, and colours stay.
import { indexedColour } from './terminal-colours.js';

const MOST_COLUMNS = 4000, LONGEST_SEQUENCE = 2000;

/** Output that moves the cursor up can reach only the lines that would still be on a screen. */
const SCREEN_LINES = 100;

const SEQUENCE = new RegExp([
  /\x1b\[([0-?]*)[ -/]*([@-~])/, // a command, with its parameters
  /\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)/, // a string, such as a title or a link
  /\x1b(?:[ -/]+[0-~]|[0-OQ-WYZ\\`-~])/, // any other escape sequence
].map(pattern => pattern.source).join('|'), 'y');
const UNFINISHED = /\x1b(?:\[[0-?]*[ -/]*|[\]PX^_][^\x07\x1b\n]*\x1b?|[ -/]*)$/y;
const INVISIBLE = /[\p{Cc}\u202a-\u202e\u2066-\u2069]/u; // the last two ranges reorder text

/**
 * @typedef {import('./terminal-colours.js').Colour} Colour
 * @typedef {{colour?: Colour, background?: Colour, reverse?: boolean, bold?: boolean,
 *     dim?: boolean, italic?: boolean, underline?: boolean}} Look
 * @typedef {{characters: string[], looks: Look[], changed: boolean}} Line
 */

/** @type {Look} */
export const PLAIN = {};

/** @type {Record<number, Look>} */
const LOOKS = {
  1: { bold: true }, 2: { dim: true }, 3: { italic: true }, 4: { underline: true },
  22: { bold: false, dim: false }, 23: { italic: false }, 24: { underline: false },
  7: { reverse: true }, 27: { reverse: false },
  39: { colour: undefined }, 49: { background: undefined },
};

/**
 * Takes from `codes` a colour that is given by its index, or by its red, green and blue.
 * @param {number[]} codes
 */
function takeColour(codes) {
  const next = () => Math.min(codes.shift() ?? 0, 255);
  return next() === 5 ? indexedColour(next()) : [next(), next(), next()];
}

/**
 * Returns `look` with the codes of an ESC [ ... m sequence applied. This empties `codes`.
 * @param {Look} look @param {number[]} codes
 */
function restyled(look, codes) {
  for (let code; (code = codes.shift()) !== undefined;) {
    const layer = [4, 10].includes(Math.floor(code / 10)) ? 'background' : 'colour';
    if (code === 0) look = PLAIN;
    else if (code in LOOKS) look = { ...look, ...LOOKS[code] };
    else if (code === 38 || code === 48) look = { ...look, [layer]: takeColour(codes) };
    else if (code === 58) takeColour(codes); // of the underline
    else if ([3, 4, 9, 10].includes(Math.floor(code / 10)) && code % 10 < 8)
      look = { ...look, [layer]: indexedColour(code % 10 + (code >= 90 ? 8 : 0)) };
  }
  return look;
}

/** @returns {Line} */
const blankLine = () => ({ characters: [], looks: [], changed: true });

export class Terminal {
  lines = [blankLine()];
  /** Whether lines have gone off the top. */
  overflowed = false;

  #row = 0;
  #column = 0;
  #look = PLAIN;
  #decoder = new TextDecoder();
  #unfinished = '';

  /** @param {number} mostLines that it keeps */
  constructor(mostLines = Infinity) {
    this.mostLines = mostLines;
  }

  /**
   * A part may end in the middle of a character or a sequence.
   * @param {Uint8Array} part
   */
  write(part) {
    const text = this.#unfinished + this.#decoder.decode(part, { stream: true });
    this.#unfinished = '';
    for (let at = 0; at < text.length;) {
      const character = String.fromCodePoint(text.codePointAt(at) ?? 0);
      if (character === '\x1b') {
        at += this.#escape(text, at);
      } else {
        this.#take(character);
        at += character.length;
      }
    }
    this.#trim();
  }

  #trim() {
    const extra = Math.max(0, this.lines.length - this.mostLines);
    this.lines.splice(0, extra);
    this.#row -= extra;
    this.overflowed ||= extra > 0;
  }

  /**
   * Handles the escape sequence that starts at `at`, and returns how many characters to skip.
   * @param {string} text @param {number} at
   */
  #escape(text, at) {
    SEQUENCE.lastIndex = UNFINISHED.lastIndex = at;
    const [whole, parameters, command] = SEQUENCE.exec(text) ?? [];
    if (command && !/[<-?]/.test(parameters))
      this.#obey(command, parameters.replaceAll('::', ':').split(/[;:]/).map(Number));
    if (whole) return whole.length;
    if (text.length - at > LONGEST_SEQUENCE || !UNFINISHED.test(text)) return 1;
    this.#unfinished = text.slice(at);
    return text.length - at;
  }

  /**
   * Carries out an ESC [ command. Clearing the screen is ignored, so that no output is lost.
   * @param {string} command @param {number[]} numbers
   */
  #obey(command, numbers) {
    const count = numbers[0] || 1, last = this.lines.length - 1;
    if (command === 'm') this.#look = restyled(this.#look, numbers);
    if ('AF'.includes(command)) this.#row = Math.max(this.#row - count, last - SCREEN_LINES, 0);
    if ('BE'.includes(command)) this.#row = Math.min(this.#row + count, last);
    if ('EFG'.includes(command)) this.#goTo(command === 'G' ? count - 1 : 0);
    if ('CD'.includes(command)) this.#goTo(this.#column + (command === 'C' ? count : -count));
    if (command === 'K') this.#erase(numbers[0]);
  }

  /** @param {number} column */
  #goTo(column) {
    this.#column = Math.max(0, Math.min(column, MOST_COLUMNS));
  }

  /** @param {number} part what to erase: 0 from the cursor on, 1 up to the cursor, 2 the line */
  #erase(part) {
    const line = this.lines[this.#row];
    if (part === 1) line.characters.fill(' ', 0, this.#column + 1);
    else line.characters.splice(part === 0 ? this.#column : 0);
    line.changed = true;
  }

  /** @param {string} character */
  #take(character) {
    if (character === '\n') this.#feed();
    else if (character === '\r') this.#goTo(0);
    else if (character === '\b') this.#goTo(this.#column - 1);
    else if (character === '\t') this.#goTo(this.#column + 8 - this.#column % 8);
    else if (!INVISIBLE.test(character)) this.#put(character);
  }

  #feed() {
    this.#column = 0;
    if (++this.#row === this.lines.length) this.lines.push(blankLine());
    if (this.lines.length > 2 * this.mostLines) this.#trim();
  }

  /** @param {string} character */
  #put(character) {
    if (this.#column >= MOST_COLUMNS) this.#feed();
    const line = this.lines[this.#row];
    while (line.characters.length < this.#column) line.looks[line.characters.push(' ') - 1] = PLAIN;
    line.characters[this.#column] = character;
    line.looks[this.#column++] = this.#look;
    line.changed = true;
  }
}

/**
 * Splits a line into runs of characters that have the same colours and style.
 * @param {Line} line
 */
export function stretches({ characters, looks }) {
  /** @type {{text: string, look: Look}[]} */
  const found = [];
  characters.forEach((character, column) => {
    if (found.at(-1)?.look !== looks[column]) found.push({ text: '', look: looks[column] });
    found[found.length - 1].text += character;
  });
  return found;
}
