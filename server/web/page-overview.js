// The lab at a glance.
import { LARGEST_PAGE, get, withQuery } from './api.js';
import { allocationLink, noAllocations } from './credit-parts.js';
import { h, show } from './dom.js';
import { SECOND, age, amount, counted } from './format.js';
import { COLUMNS, FINISHED, UNFINISHED, isGroup, keyOf } from './job-parts.js';
import { keepFresh } from './live.js';
import { badge, card, empty, legend, loading, meter, table, tile } from './parts.js';

/** @typedef {import('./types.js').Agent} Agent */
/** @typedef {import('./types.js').Cluster} Cluster */
/** @typedef {import('./types.js').Job} Job */

const ROWS = 6;
const FREE = { tone: 'good', label: 'free' },
  OURS = { tone: 'busy', label: 'running our jobs' };
const OTHERS = { tone: 'taken', label: 'taken or down' };

/** @template Item  @param {Item[]} items  @param {(item: Item) => number} size */
const sum = (items, size) => items.reduce((total, item) => total + size(item), 0);

/** @param {import('./types.js').Gpus} gpus  @param {Job[]} running on its cluster */
function gpuRow({ model, memory_gb: memory, free, total, queued }, running) {
  const ours = Math.min(
    total - free,
    sum(running, job => (job.gpu_model === model ? job.gpus : 0)),
  );
  return h(
    'li',
    {},
    h(
      'div.spread',
      {},
      h(
        'span',
        {},
        h('strong', {}, model),
        memory > 0 && ` ${memory} GB`,
        queued > 0 && ` · ${amount(queued)} queued`,
      ),
      h('span', {}, h('b', {}, amount(free)), ` of ${amount(total)} free`),
    ),
    meter(
      [
        { ...FREE, size: free },
        { ...OURS, size: ours },
        { ...OTHERS, size: total - free - ours },
      ],
      total,
    ),
  );
}

/** @param {Cluster} cluster  @param {Job[]} running */
function clusterCard({ name, scheduler, online, gpus, surveyed_at: surveyed }, running) {
  const here = running.filter(job => job.cluster === name);
  return h(
    online ? 'section.card.cluster' : 'section.card.cluster.stale',
    { 'data-key': name },
    h(
      'header',
      {},
      h('h3', {}, h('a', { href: withQuery('#/jobs', { cluster: name }) }, name)),
      online
        ? badge('good', 'online')
        : scheduler
          ? badge('bad', 'offline')
          : badge('quiet', 'not joined'),
    ),
    h(
      'ul.gpus',
      {},
      gpus.map(each => gpuRow(each, here)),
    ),
    h(
      'small',
      {},
      !surveyed
        ? 'No agent has reported from there yet.'
        : [scheduler, gpus.length === 0 && 'no GPUs', `as of ${age(surveyed)}`]
            .filter(Boolean)
            .join(' · '),
    ),
  );
}

/**
 * Those in trouble come first.
 *  @param {Agent[]} agents
 */
const agentList = agents =>
  h(
    'ul.rows.scroll',
    {},
    [...agents]
      .sort((a, b) => Number(a.state === 'online') - Number(b.state === 'online'))
      .map(agent =>
        h(
          'li.spread',
          { 'data-key': agent.id, title: agent.host },
          h('span', {}, h('strong', {}, agent.cluster), ` ${agent.owner}`),
          agent.state === 'online'
            ? badge('good', 'online')
            : agent.seen_at
              ? badge('bad', `last seen ${age(agent.seen_at)}`)
              : badge('quiet', 'not started'),
        ),
      ),
  );

/**
 * @param {string} title
 *
 * @param {string[]} states
 *
 * @param {Job[]} jobs
 *
 * @param {string} last column
 *
 * @param {HTMLElement} none
 */
const jobsCard = (title, states, jobs, last, none) =>
  card(
    title,
    h('a', { href: withQuery('#/jobs', { state: states.join() }) }, 'See all'),
    jobs.length === 0
      ? none
      : table(
          ['name', 'state', 'user', 'cluster', 'gpus', last].map(name => COLUMNS[name]),
          jobs,
          keyOf,
        ),
  );

/**
 * @param {Cluster[]} clusters
 *
 * @param {Job[]} running
 *
 * @param {Job[]} active with groups folded
 *
 * @param {Agent[]} agents
 */
function tiles(clusters, running, active, agents) {
  const online = clusters.filter(cluster => cluster.online);
  const waiting = sum(active, job =>
    isGroup(job) ? job.tasks.waiting + job.tasks.queued : Number(job.state !== 'running'),
  );
  const total = sum(online, cluster => cluster.gpus_total);
  const silent = agents.filter(agent => agent.state !== 'online').length;
  /** @param {number} count  @param {Job[]} page that it was counted in */
  const atLeast = (count, page) => amount(count) + (page.length === LARGEST_PAGE ? '+' : '');
  return h(
    'div.tiles',
    {},
    tile(
      'Free GPUs',
      amount(sum(online, cluster => cluster.gpus_free)),
      `of ${amount(total)} on ${counted(online.length, 'cluster')}`,
    ),
    tile(
      'Jobs running',
      atLeast(running.length, running),
      `on ${counted(
        sum(running, job => job.gpus),
        'GPU',
      )}`,
    ),
    tile('Jobs waiting', atLeast(waiting, active), 'here or in a cluster’s queue'),
    tile(
      'Agents online',
      agents.length - silent,
      silent
        ? h('span.toned', { 'data-tone': 'bad' }, `${silent} not online`)
        : `of ${agents.length}`,
    ),
  );
}

/**
 * @param {AbortSignal} pass
 *
 * @returns {Promise<[Cluster[], Agent[], import('./types.js').Balance[], Job[], Job[], Job[]]>}
 */
const load = pass =>
  Promise.all([
    get('clusters', {}, pass),
    get('agents', {}, pass),
    get('credits', {}, pass),
    get('jobs', { state: 'running', limit: LARGEST_PAGE }, pass),
    get('jobs', { state: UNFINISHED.join(), fold: 1, limit: LARGEST_PAGE }, pass),
    get('jobs', { state: FINISHED.join(), fold: 1, limit: 10 * ROWS }, pass),
  ]);

/** @param {Job} job */
const isRunning = job => (isGroup(job) ? job.tasks.running > 0 : job.state === 'running');

/** @param {import('./types.js').Visit} visit */
export function overviewPage({ signal }) {
  const body = h('div.stack', {}, loading());
  keepFresh(body, signal, async pass => {
    const [clusters, allAgents, balances, running, active, ended] = await load(pass);
    const agents = allAgents.filter(agent => agent.state !== 'revoked');
    const first = [...active.filter(isRunning), ...active.filter(job => !isRunning(job))];
    const recent = ended
      .filter(job => !active.some(other => keyOf(other) === keyOf(job)))
      .sort((a, b) => Date.parse(b.ended_at ?? '') - Date.parse(a.ended_at ?? ''));

    show(
      body,
      tiles(clusters, running, active, agents),
      h(
        'div.heading',
        {},
        h('h2', {}, 'Clusters'),
        h('div.tools', {}, legend([FREE, OURS, OTHERS])),
      ),
      clusters.length > 0
        ? h(
            'div.grid',
            {},
            clusters.map(each => clusterCard(each, running)),
          )
        : h(
            'section.card',
            {},
            empty(
              'No clusters yet',
              '`berth agent add CLUSTER` prints an invite for `berth-agent join`.',
            ),
          ),
      h(
        'div.columns',
        {},
        h(
          'div.stack.lists',
          {},
          jobsCard(
            'Running and waiting',
            UNFINISHED,
            first.slice(0, ROWS),
            'time',
            empty('Nothing is running', 'Send a job with `berth submit train.sh`.'),
          ),
          jobsCard(
            'Recently ended',
            FINISHED,
            recent.slice(0, ROWS),
            'ended',
            empty('No job has ended yet'),
          ),
        ),
        h(
          'div.stack',
          {},
          card(
            'Credits left',
            null,
            balances.length > 0 ? balances.map(each => allocationLink(each)) : noAllocations(),
          ),
          agents.length > 0 && card('Agents', null, agentList(agents)),
        ),
      ),
    );
    return 5 * SECOND;
  });
  return [h('h1.unseen', {}, 'Overview'), body];
}
