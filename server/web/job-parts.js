// Jobs and groups, as every page shows them.
import { h } from './dom.js';
import { amount, counted, duration, listed, timeOrNow } from './format.js';
import { ago, badge, meter, prose, table } from './parts.js';

/** @typedef {import('./types.js').Job} Job */
/** @typedef {import('./types.js').State} State */
/** @typedef {import('./types.js').Tasks} Tasks */

/**
 * The colour of each state, in the order in which a group's bar shows them.
 * @type {Record<State, string>}
 */
const TONES = {
  succeeded: 'good', failed: 'bad', timeout: 'bad', lost: 'bad', cancelled: 'quiet',
  running: 'busy', queued: 'warn', waiting: 'warn',
};

const STATES = /** @type {State[]} */ (Object.keys(TONES));
/** @type {State[]} The order in which a group's counts are worded. */
const COUNTED = ['failed', 'timeout', 'lost', 'succeeded', 'running', 'queued', 'waiting',
  'cancelled'];
export const UNFINISHED = ['waiting', 'queued', 'running'];
export const FINISHED = STATES.filter(state => !UNFINISHED.includes(state));

/** @type {Record<string, string>} The server's words for each cause of failure, by its code. */
export const causes = {};

/**
 * A reason is a sentence, or the code of a cause.
 * @param {string} reason
 */
export const reasonInWords = reason =>
  causes[reason] ?? (/^\w+$/.test(reason) ? reason.replaceAll('_', ' ') : reason);

/** @param {string} state of a job or an attempt */
export const toneOf = state => TONES[/** @type {State} */ (state)] ?? 'quiet';

/** @typedef {{state: State, stale?: boolean, cancelled?: boolean}} Status of a job or a group */

/** @param {Status} job */
const isBeingCancelled = ({ state, cancelled }) => cancelled && UNFINISHED.includes(state);

/** @param {Status} job */
export function stateBadge(job) {
  const { state, stale } = job;
  if (isBeingCancelled(job))
    return h('span', { title: stale && 'It stops once its agent is online again' },
      badge('warn', 'being cancelled'));
  return !stale ? badge(toneOf(state), state)
    : h('span', { title: 'As last known: its agent is offline' }, badge('quiet', `${state}?`));
}

/** @param {Pick<Job, 'redone_by' | 'redone_state'>} job that has been redone */
export const redoneLink = ({ redone_by: id, redone_state: state }) =>
  h('a', { href: `#/jobs/${id}` }, `redone by ${id}: ${state}`);

/** @param {Tasks} tasks */
export const taskShares = tasks => STATES.filter(state => tasks[state] > 0)
  .map(state => ({ tone: TONES[state], size: tasks[state], label: state }));

/**
 * Whether the row stands for its whole group.
 * @param {Job} job
 */
const isGroup = job => job.tasks.total > 0;

/** @param {Job} job */
export const runTime = job =>
  job.started_at && duration(timeOrNow(job.ended_at) - Date.parse(job.started_at));

/** @param {Job} job */
export const gpusOf = job => job.gpus > 0
  && (job.gpu_model ? `${job.gpus} × ${job.gpu_model}` : counted(job.gpus, 'GPU'));

/** @param {Job} job */
function nameCell(job) {
  const id = isGroup(job) ? job.group : job.id;
  const href = `#/${isGroup(job) ? 'groups' : 'jobs'}/${id}`;
  const note = listed(' · ',
    isGroup(job) ? counted(job.tasks.total, 'task') : job.task && `task ${job.task}`,
    job.redone_by && `redone by ${job.redone_by}`,
    job.state !== 'succeeded' && job.reason && reasonInWords(job.reason));
  return [
    h('a.name', { href, title: job.name }, h('span.id', id), ' ', job.name),
    note && h('small', { title: note }, prose(note)),
  ];
}

/**
 * A group's counts, as `berth ls` words them. A badge takes the place of the bar if the counts do
 * not tell the whole state.
 * @param {Job} group
 */
function progressCell(group) {
  const { tasks } = group;
  const counts = COUNTED.filter(state => tasks[state] > 0).map(state =>
    h(TONES[state] === 'bad' ? 'span.toned' : 'span', { 'data-tone': TONES[state] },
      `${amount(tasks[state])} ${state}`));
  return h('div.progress',
    group.stale || isBeingCancelled(group) ? stateBadge(group)
      : meter(taskShares(tasks), tasks.total),
    h('small', counts.flatMap((count, index) => [index > 0 && ', ', count])));
}

/** @type {Record<string, import('./parts.js').Column<Job>>} */
const COLUMNS = {
  name: { title: 'Job', kind: 'wide', cell: nameCell },
  state: { title: 'State', cell: job => isGroup(job) ? progressCell(job) : stateBadge(job) },
  user: { title: 'User', kind: 'minor', cell: job => job.user },
  project: { title: 'Project', kind: 'minor extra', cell: job => job.project },
  cluster: { title: 'Cluster', kind: 'minor', cell: job => job.cluster },
  gpus: { title: 'GPUs', kind: 'minor extra', cell: gpusOf },
  submitted: { title: 'Submitted', kind: 'minor number', cell: job => ago(job.submitted_at) },
  ended: { title: 'Ended', kind: 'minor number', cell: job => job.ended_at && ago(job.ended_at) },
  time: { title: 'Run time', kind: 'minor number', cell: runTime },
  hours: {
    title: 'GPU-hours', kind: 'minor extra number',
    cell: job => job.gpu_hours > 0 && amount(job.gpu_hours),
  },
};

/** @param {string[]} columns @param {Job[]} jobs */
export const jobTable = (columns, jobs) =>
  table(columns.map(name => COLUMNS[name]), jobs, job => job.id);
