// The lab at a glance. The server does the counting.
import { get, withQuery } from './api.js';
import { allocationLink, noAllocations } from './credit-parts.js';
import { h, show } from './dom.js';
import { SECOND, age, amount, counted, listed } from './format.js';
import { FINISHED, UNFINISHED, jobTable } from './job-parts.js';
import { keepFresh } from './live.js';
import { badge, card, empty, legend, loading, meter, tile } from './parts.js';

/** @typedef {import('./types.js').Agent} Agent */
/** @typedef {import('./types.js').Cluster} Cluster */
/** @typedef {import('./types.js').Job} Job */
/**
 * @typedef {import('./types.js').Overview
 *     & {agents: Agent[], balances: import('./types.js').Balance[]}} Lab
 */

const FREE = { tone: 'good', label: 'free' };
const OURS = { tone: 'busy', label: 'running our jobs' };
const OTHERS = { tone: 'taken', label: 'taken or down' };
const SMALLEST_WALL = 60, WALL_STEP = 4; // in percent of a wall's usual size

/** @type {Record<Cluster['state'], {tone: string, note?: string}>} */
const CLUSTER_STATES = {
  online: { tone: 'good' },
  'not yours': { tone: 'quiet', note: 'No agent there runs your jobs.' },
  'scheduler down': { tone: 'bad', note: 'Its scheduler does not answer.' },
  offline: { tone: 'bad' },
  'not joined': { tone: 'quiet', note: 'No agent has reported from there yet.' },
};

/** @param {AbortSignal} pass @returns {Promise<Lab>} */
async function load(pass) {
  const [overview, agents, balances] =
    await Promise.all(['overview', 'agents', 'credits'].map(path => get(path, {}, pass)));
  const present = agents.filter((/** @type {Agent} */ agent) => agent.state !== 'revoked');
  return { ...overview, agents: present, balances };
}

/** @param {Agent} agent */
const isOnline = agent => agent.state === 'online';

/** @param {Lab} lab */
function tiles(lab) {
  const online = lab.agents.filter(isOnline).length, silent = lab.agents.length - online;
  return h('div.tiles',
    tile('Free GPUs', amount(lab.gpus_free),
      `of ${amount(lab.gpus_total)} on ${counted(lab.clusters_usable, 'cluster')} you can use`),
    tile('Jobs running', amount(lab.jobs_running), `on ${counted(lab.gpus_used, 'GPU')}`),
    tile('Jobs waiting', amount(lab.jobs_waiting), lab.direct_queued === 0 ? 'here or in a queue'
      : `with ${amount(lab.direct_queued)} sent without Berth`),
    tile('Agents online', online, silent === 0 ? `of ${online}`
      : h('span.toned', { 'data-tone': 'bad' }, `${silent} not online`)));
}

/** @param {import('./types.js').Gpus} gpus @param {boolean} stale */
function gpuRow({ model, memory_gb: memory, free, total, ours, queued }, stale) {
  const queue = queued === null ? 'queue unknown' : queued && `${amount(queued)} queued`;
  return h('li',
    h('div.spread',
      h('span', h('strong', model), ' ', listed(' · ', memory && `${memory} GB`, !stale && queue)),
      h('span', stale ? counted(total, 'GPU')
        : [h('b', amount(free)), ` of ${amount(total)} free`])),
    meter(stale ? [] : [{ ...FREE, size: free }, { ...OURS, size: ours },
      { ...OTHERS, size: total - free - ours }], total));
}

/**
 * The owners of a cluster's agents. Agents that have a problem come first.
 * @param {Agent[]} agents
 */
const agentList = agents => agents.length > 0 && h('ul.agents', { 'aria-label': 'Agents' },
  [...agents.filter(agent => !isOnline(agent)), ...agents.filter(isOnline)].map(agent =>
    h('li', { 'data-key': agent.id, title: agent.host }, isOnline(agent) ? agent.owner
      : agent.seen_at ? badge('bad', `${agent.owner}, last seen ${age(agent.seen_at)}`)
        : badge('quiet', `${agent.owner}, not started`))));

/** @param {Cluster} cluster @param {Agent[]} agents of the whole lab */
function clusterCard({ name, scheduler, state, stale, gpus, surveyed_at: surveyed }, agents) {
  const { tone, note } = CLUSTER_STATES[state];
  return h(`section.card.cluster${state === 'online' ? '' : '.unusable'}`, { 'data-key': name },
    h('header', h('h3', h('a', { href: withQuery('#/jobs', { cluster: name }) }, name)),
      badge(tone, state)),
    note && h('p.note', note),
    h('ul.gpus', gpus.map(each => gpuRow(each, stale))),
    h('footer', agentList(agents.filter(agent => agent.cluster === name)),
      surveyed && h('small',
        listed(' · ', scheduler, gpus.length === 0 && 'no GPUs', `as of ${age(surveyed)}`))));
}

/**
 * The clusters that the reader can use come first.
 * @param {Lab} lab
 */
const clusterCards = ({ clusters, agents }) => clusters.length === 0
  ? h('section.card', empty('No clusters yet',
    '`berth agent add CLUSTER` prints an invite for `berth-agent join`.'))
  : [h('div.heading', h('h2', 'Clusters'), h('div.tools', legend([FREE, OURS, OTHERS]))),
    h('div.grid', Object.keys(CLUSTER_STATES)
      .flatMap(state => clusters.filter(cluster => cluster.state === state))
      .map(cluster => clusterCard(cluster, agents)))];

/** @param {Lab} lab */
const creditsCard = ({ balances }) => card('Credits left', null,
  balances.length > 0 ? balances.map(balance => allocationLink(balance)) : noAllocations());

/** @param {string[]} states */
const seeAll = states => h('a', { href: withQuery('#/jobs', { state: states.join() }) }, 'See all');

/** @param {Job[]} jobs @param {string} last column */
const rows = (jobs, last) => jobTable(['name', 'state', 'user', 'cluster', 'gpus', last], jobs);

/** @param {Lab} lab */
const activeCard = ({ active, direct_queued: direct }) =>
  card('Running and waiting', seeAll(UNFINISHED),
    active.length > 0 ? rows(active, 'time')
      : empty('Nothing is running', 'Send a job with `berth submit train.sh`.'),
    direct > 0 && h('p.note', 'Jobs that were sent without Berth are listed once they start.'));

/** @param {Lab} lab */
const endedCard = ({ ended }) => card('Recently ended', seeAll(FINISHED),
  ended.length > 0 ? rows(ended, 'ended') : empty('No job has ended yet'));

/** Nobody scrolls a wall screen, so the page shrinks until it fits. layout.css applies the size. */
function fitWall() {
  const page = document.documentElement;
  if (!page.classList.contains('wall')) return;
  for (let size = 100; size >= SMALLEST_WALL; size -= WALL_STEP) {
    page.style.setProperty('--fit', String(size / 100));
    if (page.scrollHeight <= page.clientHeight) return;
  }
}

/** @param {import('./types.js').Visit} visit */
export function overviewPage({ signal }) {
  const body = h('div.stack.overview', loading());
  addEventListener('resize', fitWall, { signal });
  signal.addEventListener('abort', () => document.documentElement.style.removeProperty('--fit'));
  keepFresh(body, signal, async pass => {
    const lab = await load(pass);
    show(body, lab.clusters.length > 0 && tiles(lab), clusterCards(lab), h('div.columns',
      h('div.stack.lists', activeCard(lab), endedCard(lab)), creditsCard(lab)));
    fitWall();
    return 5 * SECOND;
  });
  return [h('h1.unseen', 'Overview'), body];
}
