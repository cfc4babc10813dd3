// Line plots, by Chart.js, in the colours of the theme.
import { h, show } from './dom.js';
import { empty } from './parts.js';

/**
 * A series has a tone of the theme, or else a colour. An axis that `fits` need not start at zero.
 * With `nearestOnly`, the tooltip names only the series under the pointer.
 * @typedef {{label: string, tone?: string, colour?: string, points: {x: number, y: ?number}[],
 *     dashed?: boolean, filled?: boolean, say: (y: number) => string}} Series
 * @typedef {{min?: number, max?: number, fits?: boolean, logarithmic?: boolean, steps?: number[],
 *     say: (value: number) => string}} Axis
 * @typedef {{description: string, x: Axis, y: Axis, series: Series[],
 *     nearestOnly?: boolean}} Picture
 */

const LIBRARY = './chart.min.js'; // the system's Chart.js, which the build puts beside this file

/** @param {string} name */
const themed = name =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/**
 * An axis's ticks: the multiples of the smallest step that gives few enough ticks.
 * @param {Axis} axis @param {number} most
 */
function roundTicks({ min = 0, max = 0, steps = [] }, most) {
  const step = steps.find(each => (max - min) / each <= most) ?? (max - min) / most;
  const first = Math.ceil(min / step), count = Math.floor(max / step) - first + 1;
  return Array.from({ length: count }, (_, index) => ({ value: (first + index) * step }));
}

/** @param {Axis} axis @param {number} most ticks */
const scale = (axis, most) => ({
  type: axis.logarithmic ? 'logarithmic' : 'linear', min: axis.min, max: axis.max,
  beginAtZero: axis.min === undefined && !axis.fits,
  grid: { color: themed('line'), drawBorder: false, drawTicks: false },
  ticks: {
    callback: axis.say, color: themed('muted'), font: { family: themed('font') }, padding: 8,
    maxRotation: 0, maxTicksLimit: most + 2,
  },
  afterBuildTicks: (/** @type {{ticks: object[]}} */ built) => {
    if (axis.steps) built.ticks = roundTicks(axis, most);
  },
});

/**
 * A point that has no neighbour to be joined to is drawn as a dot.
 * @param {Series} series @param {boolean} isOneOfMany
 */
function dataset({ label, points, tone = '', colour, filled = false, dashed }, isOneOfMany) {
  const radii = points.map((_, at) => (points[at - 1]?.y ?? points[at + 1]?.y) == null ? 3 : 0);
  return {
    label, data: points, fill: filled, borderColor: colour ?? themed(tone),
    backgroundColor: colour ?? `${themed(tone)}22`, borderWidth: isOneOfMany ? 1.25 : 2,
    borderDash: dashed ? [6, 5] : [], pointRadius: radii.includes(3) ? radii : 0,
  };
}

/** @param {Picture} picture @param {number} width */
const configuration = ({ x, y, series, nearestOnly }, width) => ({
  data: { datasets: series.map(each => dataset(each, series.length > 5)) },
  options: {
    animation: false, maintainAspectRatio: false,
    interaction: { mode: 'nearest', axis: nearestOnly ? 'xy' : 'x', intersect: false },
    scales: { x: scale(x, Math.max(3, Math.floor(width / 110))), y: scale(y, 5) },
    plugins: {
      legend: { display: false },
      tooltip: {
        filter: (/** @type {unknown} */ _, /** @type {number} */ place) =>
          !nearestOnly || place < 5,
        callbacks: {
          title: (/** @type {any[]} */ items) => x.say(items[0].parsed.x),
          label: (/** @type {any} */ item) =>
            `${item.dataset.label}: ${series[item.datasetIndex].say(item.parsed.y)}`,
        },
      },
    },
  },
});

export class Plot {
  #canvas = h('canvas', { role: 'img' });
  element = h('div.plot', this.#canvas);

  /** @type {any} */
  #chart = null;
  /** @type {?Picture} */
  #picture = null;
  #signal;

  /** @param {AbortSignal} signal */
  constructor(signal) {
    this.#signal = signal;
    addEventListener('themechange', () => this.#picture && this.draw(this.#picture), { signal });
    signal.addEventListener('abort', () => this.#chart?.destroy());
  }

  /** @param {Picture} picture */
  async draw(picture) {
    this.#picture = picture;
    await import(LIBRARY).catch(() => null);
    const { Chart } = /** @type {any} */ (window);
    if (this.#signal.aborted) return;
    if (!Chart) {
      show(this.element, empty('No plot', 'The server did not send Chart.js, which draws it.'));
      return;
    }
    this.#canvas.ariaLabel = picture.description;
    this.#chart ??= new Chart(this.#canvas, { type: 'line' });
    Object.assign(this.#chart, configuration(picture, this.element.clientWidth));
    this.#chart.update();
  }
}
