// The curves of one metric, for a job or for all tasks of a group.
import { get } from './api.js';
import { h, show } from './dom.js';
import { amount } from './format.js';
import { keepFresh, NEVER } from './live.js';
import { card } from './parts.js';
import { Plot } from './plot.js';

/** @typedef {import('./types.js').Compared} Compared */
/** @typedef {import('./plot.js').Series['points']} Points */

const MOST_LINES = 1000, JOBS_PER_CALL = 100, GOLDEN_ANGLE = 137.508;

/**
 * A metric to six digits, as `berth compare` prints it.
 * @param {?number} value null for one that is not finite
 */
export function metricText(value) {
  if (value === null) return 'NaN';
  if (Number.isSafeInteger(value)) return String(value);
  const rounded = Number(value.toPrecision(6)), size = Math.abs(rounded);
  return size < 1e-4 || size >= 1e6 ? rounded.toExponential() : String(rounded);
}

/**
 * Jobs with neighbouring ids get very different hues. Green is made darker and violet lighter, so
 * that each is legible in both themes.
 * @param {number} id
 */
export function colourOf(id) {
  const hue = Math.round((id * GOLDEN_ANGLE + 75) % 360);
  return `hsl(${hue}, 70%, ${Math.round(51 - 13 * Math.cos((hue - 95) * Math.PI / 180))}%)`;
}

/** @param {Compared} job */
const labelOf = ({ id, index, values }) => [id, index !== null && `index ${index}`,
  ...Object.entries(values).map(pair => pair.join('='))].filter(Boolean).join(' ');

/**
 * The line has a gap where the step goes back, as after a restart.
 * @param {[number, ?number][]} points @returns {Points}
 */
const lineOf = points => points.flatMap(([x, y], at) =>
  at > 0 && x < points[at - 1][0] ? [{ x, y: null }, { x, y }] : [{ x, y }]);

/**
 * The card stays hidden until a job has written a metric more than once.
 * @param {AbortSignal} signal
 * @param {?string} metric that is shown first
 * @param {(metric: string) => void} [onChoice]
 */
export function curvesCard(signal, metric, onChoice) {
  const plot = new Plot(signal), tools = h('div.tools'), note = h('div.note');
  const element = card('Curves', tools, note, plot.element);
  /** @type {Map<number, {version: string, points: Points}>} */
  const lines = new Map();
  /** @type {Compared[]} */
  let jobs = [];
  let logarithmic = false, drawn = '', loading = false;

  /** @param {string} name @param {Compared[]} wanted @param {AbortSignal} pass */
  async function load(name, wanted, pass) {
    /** @param {Compared} job */
    const versionOf = job => `${job.metrics_at} ${name}`;
    const missing = wanted.filter(job => lines.get(job.id)?.version !== versionOf(job));
    while (missing.length > 0) {
      const asked = missing.splice(0, JOBS_PER_CALL);
      /** @type {import('./types.js').Curve[]} */
      const found = await get('curves',
        { metric: name, jobs: asked.map(job => job.id).join() }, pass);
      for (const job of asked)
        lines.set(job.id, { version: versionOf(job),
          points: lineOf(found.find(each => each.id === job.id)?.curve.points ?? []) });
    }
  }

  /** @param {string[]} names @param {string} chosen */
  const drawTools = (names, chosen) => show(tools,
    h('label.choice', h('input', { type: 'checkbox', onchange: () => {
      logarithmic = !logarithmic;
      redraw();
    } }), 'Log scale'),
    h('select', { 'aria-label': 'Metric', onchange: (/** @type {Event} */ event) => {
      metric = /** @type {HTMLSelectElement} */ (event.target).value;
      onChoice?.(metric);
      redraw();
    } }, names.map(name =>
      h('option', { value: name, selected: name === chosen, 'data-key': name }, name))));

  /** @param {AbortSignal} pass */
  async function draw(pass) {
    const current = jobs, names = [...new Set(current.flatMap(job => job.curves))];
    const name = names.find(each => each === metric) ?? names.find(each => /loss/i.test(each))
      ?? names.at(0);
    element.hidden = name === undefined;
    if (name === undefined) return NEVER;
    const having = current.filter(job => Object.hasOwn(job.metrics, name));
    const wanted = having.slice(0, MOST_LINES).sort((a, b) => a.id - b.id);

    drawTools(names, name);
    loading = true;
    await load(name, wanted, pass).finally(() => { loading = false; });
    show(note, having.length > wanted.length
      && `These are the table's first ${amount(wanted.length)} of ${amount(having.length)} tasks.`);
    const state = JSON.stringify([name, logarithmic, wanted.map(job => [job.id, job.metrics_at])]);
    if (state !== drawn) plot.draw({
      description: `${name} by step`, nearestOnly: true,
      x: { say: metricText, fits: true }, y: { say: metricText, fits: true, logarithmic },
      series: wanted.map(job => ({ label: labelOf(job), colour: colourOf(job.id), say: metricText,
        points: lines.get(job.id)?.points ?? [] })),
    });
    drawn = state;
    return jobs === current ? NEVER : 0;
  }

  const redraw = keepFresh(note, signal, draw);

  /**
   * A load that is under way is not cut off, or a large one might never end.
   * @param {Compared[]} latest
   */
  function update(latest) {
    jobs = latest;
    if (!loading) redraw();
  }
  return { element, update };
}
