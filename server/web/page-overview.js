// The lab at a glance.
import { LARGEST_PAGE, get, withQuery } from './api.js';
import { allocationLink, noAllocations } from './credit-parts.js';
import { h, show } from './dom.js';
import { SECOND, age, amount, counted, listed, timeOrNow } from './format.js';
import { FINISHED, UNFINISHED, isGroup, jobTable } from './job-parts.js';
import { keepFresh } from './live.js';
import { badge, card, empty, legend, loading, meter, tile } from './parts.js';

/** @typedef {import('./types.js').Agent} Agent */
/** @typedef {import('./types.js').Cluster} Cluster */
/** @typedef {import('./types.js').Job} Job */

/**
 * In `active` and `ended` a whole group is one row. In `running` each task has its own row.
 * @typedef {{clusters: Cluster[], agents: Agent[], balances: import('./types.js').Balance[],
 *     running: Job[], active: Job[], ended: Job[]}} Lab
 */

const ROWS = 7;
const FREE = { tone: 'good', label: 'free' };
const OURS = { tone: 'busy', label: 'running our jobs' };
const OTHERS = { tone: 'taken', label: 'taken or down' };

/** @param {AbortSignal} pass @returns {Promise<Lab>} */
async function load(pass) {
  const [clusters, agents, balances, running, active, ended] = await Promise.all([
    get('clusters', {}, pass),
    get('agents', {}, pass),
    get('credits', {}, pass),
    get('jobs', { state: 'running', limit: LARGEST_PAGE }, pass),
    get('jobs', { state: UNFINISHED.join(), fold: 1, limit: LARGEST_PAGE }, pass),
    get('jobs', { state: FINISHED.join(), fold: 1, alive_since: '7d', limit: 200 }, pass),
  ]);
  const present = agents.filter((/** @type {Agent} */ agent) => agent.state !== 'revoked');
  return { clusters, agents: present, balances, running, active, ended };
}

/** @template Item @param {Item[]} items @param {(item: Item) => number} size */
const sum = (items, size) => items.reduce((total, item) => total + size(item), 0);

/** @template Item @param {Item[]} items @param {(item: Item) => number} rank */
const sorted = (items, rank) => [...items].sort((a, b) => rank(a) - rank(b));

/**
 * The number of GPUs that these jobs hold. The tasks of a pack share one job of the scheduler's,
 * and each task lists all of that job's GPUs, so a pack is counted once.
 * @param {Job[]} running
 */
export function gpusHeld(running) {
  const holders = new Map(running.map(job =>
    [`${job.group ?? job.id} ${job.cluster} ${job.scheduler_id ?? job.id}`, job]));
  return sum([...holders.values()], job => job.gpus);
}

/**
 * How many of each row's GPUs run our jobs. A job names its model but not the size of its memory,
 * so the rows of one model are filled in turn.
 * @param {import('./types.js').Gpus[]} rows @param {Job[]} running on their cluster
 */
export function oursByRow(rows, running) {
  const left = new Map(rows.map(({ model }) =>
    [model, gpusHeld(running.filter(job => job.gpu_model === model))]));
  return rows.map(({ model, free, total }) => {
    const held = left.get(model) ?? 0, ours = Math.min(total - free, held);
    left.set(model, held - ours);
    return ours;
  });
}

/** @param {Lab} lab */
function tiles({ clusters, agents, running, active }) {
  const online = clusters.filter(cluster => cluster.online);
  const total = sum(online, cluster => cluster.gpus_total);
  const waiting = sum(active, job =>
    isGroup(job) ? job.tasks.waiting + job.tasks.queued : Number(job.state !== 'running'));
  const silent = agents.filter(agent => agent.state !== 'online').length;
  /** @param {number} count @param {Job[]} page that it was counted in */
  const atLeast = (count, page) => amount(count) + (page.length === LARGEST_PAGE ? '+' : '');

  return h('div.tiles',
    tile('Free GPUs', amount(sum(online, cluster => cluster.gpus_free)),
      `of ${amount(total)} on ${counted(online.length, 'cluster')}`),
    tile('Jobs running', atLeast(running.length, running),
      `on ${counted(gpusHeld(running), 'GPU')}`),
    tile('Jobs waiting', atLeast(waiting, active), 'here or in a queue'),
    tile('Agents online', agents.length - silent, silent === 0 ? `of ${agents.length}`
      : h('span.toned', { 'data-tone': 'bad' }, `${silent} not online`)));
}

/** @param {import('./types.js').Gpus} gpus @param {number} ours */
function gpuRow({ model, memory_gb: memory, free, total, queued }, ours) {
  return h('li',
    h('div.spread',
      h('span', h('strong', model), ' ',
        listed(' · ', memory && `${memory} GB`,
          queued === null ? 'queue unknown' : queued && `${amount(queued)} queued`)),
      h('span', h('b', amount(free)), ` of ${amount(total)} free`)),
    meter([{ ...FREE, size: free }, { ...OURS, size: ours },
      { ...OTHERS, size: total - free - ours }], total));
}

/** @param {Cluster} cluster */
function clusterBadge({ online, scheduler }) {
  if (online) return badge('good', 'online');
  return scheduler ? badge('bad', 'offline') : badge('quiet', 'not joined');
}

/** @param {Cluster} cluster @param {Job[]} running */
function clusterCard(cluster, running) {
  const { name, scheduler, online, gpus, surveyed_at: surveyed } = cluster;
  const ours = oursByRow(gpus, running.filter(job => job.cluster === name));
  return h(online ? 'section.card.cluster' : 'section.card.cluster.stale', { 'data-key': name },
    h('header', h('h3', h('a', { href: withQuery('#/jobs', { cluster: name }) }, name)),
      clusterBadge(cluster)),
    h('ul.gpus', gpus.map((each, row) => gpuRow(each, ours[row]))),
    h('small', !surveyed ? 'No agent has reported from there yet.'
      : listed(' · ', scheduler, gpus.length === 0 && 'no GPUs', `as of ${age(surveyed)}`)));
}

/** @param {Lab} lab */
const clusterCards = ({ clusters, running }) => clusters.length === 0
  ? h('section.card', empty('No clusters yet',
    '`berth agent add CLUSTER` prints an invite for `berth-agent join`.'))
  : [h('div.heading', h('h2', 'Clusters'), h('div.tools', legend([FREE, OURS, OTHERS]))),
    h('div.grid', sorted(clusters, cluster => Number(!cluster.online))
      .map(cluster => clusterCard(cluster, running)))];

/** @param {Agent} agent */
function agentBadge({ state, seen_at: seen }) {
  if (state === 'online') return badge('good', 'online');
  return seen ? badge('bad', `last seen ${age(seen)}`) : badge('quiet', 'not started');
}

/**
 * Agents that have a problem come first.
 * @param {Lab} lab
 */
const agentsCard = ({ agents }) => agents.length > 0 && card('Agents', null, h('ul.rows.scroll',
  sorted(agents, agent => Number(agent.state === 'online')).map(agent =>
    h('li.spread', { 'data-key': agent.id, title: agent.host },
      h('span', h('strong', agent.cluster), ` ${agent.owner}`), agentBadge(agent)))));

/** @param {Lab} lab */
const creditsCard = ({ balances }) => card('Credits left', null,
  balances.length > 0 ? balances.map(balance => allocationLink(balance)) : noAllocations());

/** @param {string[]} states */
const seeAll = states => h('a', { href: withQuery('#/jobs', { state: states.join() }) }, 'See all');

/** @param {Job[]} jobs @param {string} last column */
const firstRows = (jobs, last) =>
  jobTable(['name', 'state', 'user', 'cluster', 'gpus', last], jobs.slice(0, ROWS));

/** @param {Lab} lab */
const activeCard = ({ active }) => card('Running and waiting', seeAll(UNFINISHED),
  active.length > 0 ? firstRows(sorted(active, job => Number(job.state !== 'running')), 'time')
    : empty('Nothing is running', 'Send a job with `berth submit train.sh`.'));

/** @param {Lab} lab */
function endedCard({ ended }) {
  const jobs = sorted(ended.filter(job => job.ended_at), job => -timeOrNow(job.ended_at));
  return card('Recently ended', seeAll(FINISHED),
    jobs.length > 0 ? firstRows(jobs, 'ended') : empty('No job has ended in the last week'));
}

/** @param {import('./types.js').Visit} visit */
export function overviewPage({ signal }) {
  const body = h('div.stack', loading());
  keepFresh(body, signal, async pass => {
    const lab = await load(pass);
    show(body, lab.clusters.length > 0 && tiles(lab), clusterCards(lab), h('div.columns',
      h('div.stack.lists', activeCard(lab), endedCard(lab)),
      h('div.stack', creditsCard(lab), agentsCard(lab))));
    return 5 * SECOND;
  });
  return [h('h1.unseen', 'Overview'), body];
}
