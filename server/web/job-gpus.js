// How well a job has used its GPUs.
import { h, show } from './dom.js';
import { HOUR, MINUTE, SECOND, bytes, duration, listed } from './format.js';
import { card, legend, sentence } from './parts.js';
import { Plot } from './plot.js';

/** @typedef {import('./types.js').GpuUse} GpuUse */

const UTILISATION = { tone: 'busy', label: 'Utilisation' };
const MEMORY = { tone: 'violet', label: 'Memory' };
const STEPS = [
  ...[1, 5, 15, 30].map(count => count * SECOND),
  ...[1, 2, 5, 10, 15, 30].map(count => count * MINUTE),
  ...[1, 2, 3, 6, 12, 24, 48, 168].map(count => count * HOUR),
];

/** @param {number} value */
const percent = value => `${Math.round(value)}%`;

/** @param {number} mib */
const memory = mib => bytes(mib * 2 ** 20);

/** @param {GpuUse} use */
const summary = use => listed(', ',
  use.utilisation != null && `${percent(use.utilisation)} busy on average`,
  use.peak_memory_mib != null && `peak memory ${memory(use.peak_memory_mib)}`
    + (use.memory_mib ? ` of ${memory(use.memory_mib)}` : ''));

/**
 * Memory is drawn as a percentage of the GPU's memory.
 * @param {GpuUse} use @returns {import('./plot.js').Picture}
 */
function picture(use) {
  const whole = use.memory_mib || use.peak_memory_mib || 1;
  /** @param {(sample: GpuUse['samples'][0]) => ?number} read */
  const points = read => use.samples.map(each => ({ x: each.at_s * SECOND, y: read(each) }));
  return {
    description: summary(use),
    x: { min: 0, max: (use.samples.at(-1)?.at_s || 1) * SECOND, steps: STEPS, say: duration },
    y: { min: 0, max: 100, steps: [25], say: percent },
    series: [
      { ...UTILISATION, points: points(each => each.utilisation), filled: true, say: percent },
      { ...MEMORY, points: points(each => each.memory_mib && 100 * each.memory_mib / whole),
        say: share => memory(share * whole / 100) },
    ],
  };
}

/**
 * The card stays hidden until there are samples.
 * @param {AbortSignal} signal
 */
export function gpuCard(signal) {
  const plot = new Plot(signal), words = h('div');
  const element = card('GPU use', legend([UTILISATION, MEMORY]), words, plot.element);
  element.hidden = true;

  /** @param {?GpuUse} use */
  function update(use) {
    element.hidden = !use;
    if (!use) return;
    show(words, summary(use) && h('p.note', sentence(summary(use))),
      use.note && h('p.notice', { 'data-tone': 'warn' }, sentence(use.note)));
    plot.draw(picture(use));
  }
  return { element, update };
}
