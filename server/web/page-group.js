// A group: an array or a sweep.
import { get } from './api.js';
import { h, show } from './dom.js';
import { SECOND, amount, listed } from './format.js';
import { actions } from './job-actions.js';
import { stateBadge, taskShares } from './job-parts.js';
import { keepFresh } from './live.js';
import { jobList } from './page-jobs.js';
import { legend, loading, meter } from './parts.js';

/** @typedef {import('./types.js').Visit} Visit */

/** @param {import('./types.js').Group} group */
function tasksCard({ user, clusters, gpu_hours: hours, reason, tasks }) {
  const shares = taskShares(tasks);
  return h('section.card', { 'aria-label': 'Tasks' },
    meter(shares, tasks.total),
    legend(shares.map(({ tone, size, label }) => ({ tone, label: `${amount(size)} ${label}` }))),
    h('p.note', listed(' · ', `Sent by ${user}`, clusters.join(', '),
      hours > 0 && `${amount(hours)} GPU-hours`, reason)));
}

/** @param {Visit} visit */
export function groupPage(visit) {
  const head = h('div.stack', loading());
  const refresh = keepFresh(head, visit.signal, async pass => {
    /** @type {import('./types.js').Group} */
    const group = await get(`groups/${visit.id}`, {}, pass);
    document.title = `${group.id} ${group.name} · ${group.state} · Berth`;
    show(head,
      h('div.heading', h('h1', h('span.id', group.id), ' ', group.name),
        stateBadge(group), actions('group', group, visit.session, () => refresh())),
      tasksCard(group));
    return 3 * SECOND;
  });
  return [head, jobList(`#/groups/${visit.id}`, { group: visit.id.replace('g', '') }, visit)];
}
