// The table of `berth compare`: its columns, and the order of its rows.
import { metricText, colourOf } from './curves.js';
import { h } from './dom.js';
import { amount, money } from './format.js';
import { reasonInWords, redoneLink, stateBadge } from './job-parts.js';

/** @typedef {import('./types.js').Compared} Compared */
/** @typedef {string | number | null | undefined} Value */

/**
 * `key` is the column's title in the CLI's CSV, and for --sort. A column without a `cell` is only
 * in the CSV.
 * @typedef {{key: string, title?: string, kind?: string, value: (job: Compared) => Value,
 *     isMetric?: boolean, cell?: (job: Compared) => import('./dom.js').Child}} Column
 */

/** @param {keyof Compared} key @param {Partial<Column>} [more] @returns {Column} */
const own = (key, more) => ({ key, value: job => /** @type {Value} */ (job[key]), ...more });

/** @param {Compared} job */
const idCell = job => h('a.name', { href: `#/jobs/${job.id}`, title: job.name },
  job.curves.length > 0 && h('i.swatch', { style: `background: ${colourOf(job.id)}` }), job.id);

/** @param {Compared} job */
function stateCell(job) {
  const reason = job.needs_rerun && job.reason && reasonInWords(job.reason);
  return [stateBadge(job), job.redone_by ? h('small', redoneLink(job))
    : reason && h('small', { title: reason }, reason)];
}

const TRAILING = [
  own('step', { title: 'Step', kind: 'number',
    cell: job => job.step !== null && metricText(job.step) }),
  own('state', { title: 'State', cell: stateCell }),
  own('cluster', { title: 'Cluster', cell: job => job.cluster }),
  own('gpu_hours', { title: 'GPU-hours', kind: 'number',
    cell: job => job.gpu_hours > 0 && amount(job.gpu_hours) }),
  own('cost', { title: 'Cost', kind: 'number',
    cell: job => job.cost ? `${money(job.cost)} ${job.cost_unit}` : null }),
  own('cost_unit'), own('redone_by'),
];

/** @param {Compared[]} jobs @returns {Column[]} */
export function columnsOf(jobs) {
  const namesDiffer = jobs.some(job => job.name !== jobs[0].name);
  const hasIndex = jobs.some(job => job.index !== null);
  const leading = [own('id', { title: 'Job', cell: idCell }), own('group'),
    own('name', namesDiffer ? { title: 'Name', cell: job => job.name } : {}),
    own('index', hasIndex ? { title: 'Index', kind: 'number', cell: job => job.index } : {})];
  const taken = new Set([...leading, ...TRAILING].map(column => column.key));

  /** @param {'values' | 'metrics'} part @returns {Column[]} */
  const columnsIn = part => [...new Set(jobs.flatMap(job => Object.keys(job[part])))].map(name => {
    let key = name;
    while (taken.has(key)) key = `${part}.${key}`;
    taken.add(key);
    /** @param {Compared} job */
    const value = job => Object.hasOwn(job[part], name) ? job[part][name] ?? NaN : undefined;
    const isMetric = part === 'metrics';
    return { key, title: key, value, isMetric, kind: isMetric ? 'number' : '', cell: job => {
      const found = value(job);
      return typeof found === 'number' ? metricText(found) : found;
    } };
  });
  return [...leading, ...columnsIn('values'), ...columnsIn('metrics'), ...TRAILING];
}

/**
 * A sweep's value is text, such as "1e-3". NaN if the value is no number.
 * @param {Value} value
 */
export const numberIn = value =>
  typeof value === 'number' || /^[\d+\-.eE]+$/.test(value ?? '') ? Number(value) : NaN;

/** @template T @param {T} a @param {T} b */
const order = (a, b) => Number(a > b) - Number(a < b);

/**
 * Numbers come first, then texts, and then NaN and missing values, in both directions. Costs in
 * different units cannot be compared, and are kept apart.
 * @param {Compared[]} jobs @param {Column} column @param {boolean} largestFirst
 */
export const sorted = (jobs, column, largestFirst) => jobs.map(job => {
  const value = column.value(job), number = numberIn(value), isText = typeof value === 'string';
  return Number.isNaN(number) ? { job, kind: isText ? 1 : 2, number, text: isText ? value : '' }
    : { job, kind: 0, number, text: column.key === 'cost' ? job.cost_unit ?? '' : '' };
}).sort((a, b) => a.kind - b.kind
  || (order(a.text, b.text) || order(a.number, b.number)) * (largestFirst ? -1 : 1))
  .map(each => each.job);
