// A group's tasks: a table to sort and filter, in which tasks can be chosen.
import { withQuery } from './api.js';
import { columnsOf, numberIn, sorted } from './comparison.js';
import { csvButton } from './csv.js';
import { curvesCard } from './curves.js';
import { h, show } from './dom.js';
import { downloadFiles } from './downloads.js';
import { amount, counted } from './format.js';
import { askToCancelTasks, mayCancel } from './job-actions.js';
import { actionButton, empty, sentence, table } from './parts.js';

/** @typedef {import('./types.js').Compared} Compared */
/** @typedef {import('./types.js').Group} Group */
/** @typedef {import('./comparison.js').Column} Column */

const PAGE = 100, MOST_METRICS = 200;

/**
 * Whether each word of the search is a value of the job, as in "lr=0.1", or is part of its name,
 * state, cluster or id.
 * @param {Compared} job @param {string} search
 */
function matches(job, search) {
  const values = Object.entries(job.values).map(pair => pair.join('=').toLowerCase());
  const text = [job.id, job.name, job.state, job.cluster, ...values].join(' ').toLowerCase();
  return search.toLowerCase().split(/\s+/).every(word =>
    /=./.test(word) ? values.includes(word) : text.includes(word));
}

/** @param {string} label @param {boolean} checked @param {() => void} onchange */
const checkbox = (label, checked, onchange) =>
  h('input', { type: 'checkbox', 'aria-label': label, checked, onchange });

/** @param {Compared[]} jobs */
function notes(jobs) {
  const noted = jobs.filter(job => job.note), more = noted.length - 1;
  if (jobs.some(job => job.hidden))
    return h('p.note', "Only its owner sees a private job's values and metrics.");
  if (noted.length > 0)
    return h('p.note', sentence(`job ${noted[0].id}: ${noted[0].note}`),
      more > 0 && ` ${counted(more, 'more job')} had such trouble.`);
  return !jobs.some(job => job.metrics_at) && h('p.note', sentence('a task gets columns and curves '
    + 'here by appending lines such as `{"step": 1, "loss": 0.5}` to the file `$BERTH_METRICS`'));
}

/**
 * The sort, the search and the plot's metric are kept in the page's URL.
 * @param {import('./types.js').Visit} visit @param {() => void} refresh
 */
export function taskTable({ id, query, session, signal }, refresh) {
  const view = { sort: query.get('sort') ?? '', text: query.get('text') ?? '',
    metric: query.get('metric') };
  const curves = curvesCard(signal, view.metric, metric => change({ metric }));
  const body = h('div'), tools = h('div.tools');
  /** @type {Set<number>} */
  const chosen = new Set();
  /** @type {{group: Group, jobs: Compared[], columns: Column[]} | undefined} */
  let latest;
  let shown = PAGE;

  /** @param {Partial<typeof view>} changes */
  function change(changes) {
    Object.assign(view, changes);
    history.replaceState(history.state, '', withQuery(`#/groups/${id}`, view));
    draw();
  }

  /** @param {Compared[]} jobs @param {boolean} on */
  function choose(jobs, on) {
    for (const job of jobs) chosen[on ? 'add' : 'delete'](job.id);
    draw();
  }

  /** @param {Column} column */
  function sortButton({ key, title }) {
    const arrow = view.sort === key ? ' ↑' : view.sort === `-${key}` ? ' ↓' : '';
    return h('button.link.sort', { 'data-key': key, title: `Sort by ${title}`,
      onclick: () => change({ sort: view.sort === key ? `-${key}` : key }) }, title, arrow);
  }

  /**
   * @param {Group} group @param {Compared[]} picked @param {Compared[]} jobs
   * @param {Column[]} columns
   */
  function drawTools(group, picked, jobs, columns) {
    const stoppable = picked.filter(job => mayCancel({ ...job, user: group.user }, session));
    // As text, a sweep's negative value would be escaped like a formula.
    const rows = async () => jobs.map(job => Object.fromEntries(columns.map(({ key, value }) =>
      [key, numberIn(value(job)) < 0 ? numberIn(value(job)) : value(job)])));
    show(tools,
      picked.length > 0 && h('span.note', `${amount(picked.length)} chosen`),
      stoppable.length > 0 && h('button.danger', { 'data-key': 'cancel',
        onclick: () => askToCancelTasks(stoppable, refresh) },
      `Cancel ${amount(stoppable.length)}`),
      picked.length > 0 && !session.read_only && !picked.some(job => job.hidden)
        && actionButton('Download', () => downloadFiles(picked.map(job => job.id), group.id)),
      csvButton(group.id, columns.map(column => column.key), rows));
  }

  function draw() {
    if (!latest) return;
    const { columns } = latest;
    const by = columns.find(({ key }) => view.sort === key || view.sort === `-${key}`);
    const found = latest.jobs.filter(job => matches(job, view.text));
    const jobs = by ? sorted(found, by, view.sort !== by.key) : found;
    const picked = jobs.filter(job => chosen.has(job.id)), all = picked.length === jobs.length;
    // The last metrics of all are often a job's final scores, so the middle ones make room.
    const leftOut = new Set(columns.filter(column => column.isMetric && column !== by)
      .slice(MOST_METRICS / 2, -MOST_METRICS / 2));

    drawTools(latest.group, picked, jobs, columns);
    show(body, jobs.length === 0 ? empty('No task matches') : table([
      { title: checkbox('Choose all', all, () => choose(jobs, !all)), kind: 'check',
        cell: job => checkbox(`Choose job ${job.id}`, chosen.has(job.id),
          () => choose([job], !chosen.has(job.id))) },
      ...columns.flatMap(column => column.cell && !leftOut.has(column)
        ? { title: sortButton(column), kind: column.kind, cell: column.cell } : []),
    ], jobs.slice(0, shown), job => job.id),
    jobs.length > shown && h('nav.pager',
      h('span.note', `${amount(shown)} of ${amount(jobs.length)}`),
      h('button', { onclick: () => { shown *= 2; draw(); } }, 'Show more')),
    leftOut.size > 0
      && h('p.note', `No room for ${counted(leftOut.size, 'more metric')}. The CSV has all.`),
    notes(latest.jobs));
    for (const box of body.querySelectorAll('input')) box.checked = box.hasAttribute('checked');
    curves.update(picked.some(job => job.curves.length > 0) ? picked : jobs);
  }

  const search = h('input', { type: 'search', value: view.text, 'aria-label': 'Search the tasks',
    placeholder: 'Value, state or cluster', oninput: (/** @type {Event} */ event) =>
      change({ text: /** @type {HTMLInputElement} */ (event.target).value }) });

  const card = h('section.card.comparison', { 'aria-label': 'Comparison', hidden: true },
    h('header', search, tools), body);

  return {
    elements: [curves.element, card],
    /** @param {Group} group @param {Compared[]} jobs */
    update(group, jobs) {
      latest = { group, jobs, columns: columnsOf(jobs) };
      card.hidden = false;
      draw();
    },
  };
}
