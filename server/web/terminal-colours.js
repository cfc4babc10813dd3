// The colours of a log. Text gets the colour that its program chose, unless that would be illegible
// on its background. It is then made lighter or darker.

/** @typedef {number[]} Colour red, green and blue, from 0 to 255 */

/** WCAG's contrast ratios for text. Black or white reaches the least on any background. */
const LEAST_CONTRAST = 4.5, GOOD_CONTRAST = 7;

/** @param {number} hex */
const rgb = hex => [hex >> 16, hex >> 8 & 255, hex & 255];

const PALETTE = [
  0x1b2430, 0xff8087, 0x5fd99c, 0xefc264, 0x79b0ff, 0xcf9fff, 0x5fd4e0, 0xd5dde8,
  0x8593a7, 0xffa3a8, 0x8ceab9, 0xffdc8f, 0xa5caff, 0xe1c0ff, 0x93e8f0, 0xffffff,
].map(rgb);
const BLACK = rgb(0), WHITE = rgb(0xffffff);

// A log is dark in both themes: programs choose their colours for a dark terminal.
const TEXT = PALETTE[7], SCREEN = rgb(0x0a0e14);

/**
 * One of xterm's 256 colours.
 * @param {number} index
 * @returns {Colour}
 */
export function indexedColour(index) {
  if (index < 16) return PALETTE[index];
  return index >= 232 ? Array(3).fill(8 + 10 * (index - 232))
    : [36, 6, 1].map(step => Math.floor((index - 16) / step) % 6).map(n => n && 55 + 40 * n);
}

/** @param {Colour} colour */
function luminance(colour) {
  const [red, green, blue] = colour.map(level => level / 255)
    .map(level => level <= 0.04045 ? level / 12.92 : ((level + 0.055) / 1.055) ** 2.4);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

/** @param {Colour} one @param {Colour} other */
function contrast(one, other) {
  const ratio = (luminance(one) + 0.05) / (luminance(other) + 0.05);
  return Math.max(ratio, 1 / ratio);
}

/** @param {Colour} from @param {Colour} to @param {number} share of `to` */
const mixed = (from, to, share) =>
  from.map((level, index) => Math.round(level + (to[index] - level) * share));

/** @param {Colour} text @param {Colour} background */
function legible(text, background) {
  if (contrast(text, background) >= LEAST_CONTRAST) return text;
  const extreme = contrast(WHITE, background) > contrast(BLACK, background) ? WHITE : BLACK;
  for (let tenths = 1; tenths < 10; tenths++) {
    const colour = mixed(text, extreme, tenths / 10);
    if (contrast(colour, background) >= GOOD_CONTRAST) return colour;
  }
  return extreme;
}

/**
 * The CSS that gives text of this look its colours.
 * @param {import('./terminal.js').Look} look
 */
export function colourStyle({ colour = TEXT, background = SCREEN, reverse, dim }) {
  const [text, behind] = reverse ? [background, colour] : [colour, background];
  const shown = legible(dim ? mixed(text, behind, 0.3) : text, behind);
  return `color: rgb(${shown})` + (behind === SCREEN ? '' : `; background: rgb(${behind})`);
}

/** The CSS of the screen itself. */
export const SCREEN_STYLE = `color: rgb(${TEXT}); background: rgb(${SCREEN})`;
