// A group: an array or a sweep.
import { get } from './api.js';
import { h, show } from './dom.js';
import { SECOND, amount, counted, listed } from './format.js';
import { actions } from './job-actions.js';
import { stateBadge, taskShares } from './job-parts.js';
import { keepFresh } from './live.js';
import { legend, loading, meter } from './parts.js';
import { taskTable } from './task-table.js';

/** @typedef {import('./types.js').Compared} Compared */
/** @typedef {import('./types.js').Group} Group */

const ROWS_FOR_A_SECOND = 500; // a larger group is refreshed less often

/**
 * A page of large rows can be short, so only an empty page is the last.
 * @param {string} of @param {AbortSignal} pass
 */
async function loadRows(of, pass) {
  /** @type {Compared[]} */
  const rows = [];
  for (let page; (page = await get('comparison', { of, before: rows.at(-1)?.id }, pass)).length;)
    rows.push(...page);
  return rows.reverse();
}

/** @param {Compared[]} tasks */
function redoneNotice(tasks) {
  const redone = tasks.filter(task => task.redone_by);
  const states = [...new Set(redone.map(task => task.redone_state))].map(state =>
    `${amount(redone.filter(task => task.redone_state === state).length)} ${state}`);
  const tone = redone.every(task => task.redone_state === 'succeeded') ? 'good' : 'busy';
  return redone.length > 0 && h('p.notice', { 'data-tone': tone },
    `${counted(redone.length, 'task')} that did not succeed ${redone.length > 1 ? 'were' : 'was'} `
    + `run again: ${states.join(', ')}. The table has the new jobs too.`);
}

/** @param {Group} group @param {Compared[]} own the group's own tasks */
function tasksCard({ user, clusters, gpu_hours: hours, reason, tasks }, own) {
  const shares = taskShares(tasks);
  return h('section.card', { 'aria-label': 'Tasks' },
    meter(shares, tasks.total),
    legend(shares.map(({ tone, size, label }) => ({ tone, label: `${amount(size)} ${label}` }))),
    h('p.note', listed(' · ', `Sent by ${user}`, clusters.join(', '),
      hours > 0 && `${amount(hours)} GPU-hours`, reason)),
    redoneNotice(own));
}

/** @param {import('./types.js').Visit} visit */
export function groupPage(visit) {
  const head = h('div.stack', loading()), table = taskTable(visit, () => refresh());
  const refresh = keepFresh(head, visit.signal, async pass => {
    /** @type {Group} */
    const group = await get(`groups/${visit.id}`, {}, pass);
    const jobs = await loadRows(group.id, pass);
    const own = jobs.filter(job => job.group === group.id);

    document.title = `${group.id} ${group.name} · ${group.state} · Berth`;
    show(head,
      h('div.heading', h('h1', h('span.id', group.id), ' ', group.name),
        stateBadge(group), actions('group', group, visit.session, () => refresh(), own)),
      tasksCard(group, own));
    table.update(group, jobs);
    return (jobs.every(job => job.ended_at) ? 30 : 2 + jobs.length / ROWS_FOR_A_SECOND) * SECOND;
  });
  return [head, ...table.elements];
}
