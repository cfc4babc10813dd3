// A report for any dates and allocation: the ledger's totals, who used what, and the ledger itself.
// Its filters are kept in the page's URL.
import { get, withQuery } from './api.js';
import { allocationName } from './credit-parts.js';
import { allRows, csvButton, saveCsv } from './csv.js';
import { h, show } from './dom.js';
import { SECOND, dateAndTime, exactMoney, listed, money } from './format.js';
import { keepFresh } from './live.js';
import {
  actionButton, badge, card, dateField, empty, facts, loading, meter, pager, table,
} from './parts.js';

/** @typedef {import('./api.js').Query} Query */
/** @typedef {import('./types.js').Balance} Balance */
/** @typedef {import('./types.js').Entry} Entry */
/** @typedef {import('./types.js').Statement} Statement */
/** @typedef {import('./types.js').Usage} Usage */
/** @typedef {import('./types.js').UsageReport} UsageReport */

const REFRESH = 30 * SECOND, LEDGER_PAGE = 15;
const PERIODS = { '7d': '7 days', '30d': '30 days', '365d': 'A year', all: 'All' };
const STATEMENT_KEYS = ['cluster', 'account', 'unit', 'opening', 'granted', 'adjusted', 'charged',
  'written_off', 'closing', 'used'];
const ENTRY_KEYS = ['id', 'at', 'cluster', 'account', 'kind', 'amount', 'unit', 'job', 'user',
  'note', 'category'];

/** @type {Record<string, string>} */
const ENTRY_TONES = {
  grant: 'good', renewal: 'good', charge: 'busy', hold: 'warn', 'write-off': 'bad',
};

/**
 * This page's address, with some changes. The ledger starts again at its newest entry.
 * @param {URLSearchParams} query @param {Query} changes
 */
const address = (query, changes) =>
  withQuery('#/credits', { ...Object.fromEntries(query), before: null, ...changes });

/**
 * An allocation, as the server and the CLI's --allocation name it.
 * @param {{cluster: string, account: ?string}} allocation
 */
const allocationKey = ({ cluster, account }) => listed('/', cluster, account);

/** @param {string} figure @param {string} unit */
const withUnit = (figure, unit) => [figure, ' ', h('span.unit', unit)];

/** @param {Statement} statement */
const drawStatement = statement => h('li', { 'data-key': allocationKey(statement) },
  h('strong', `${allocationName(statement)}, in ${statement.unit}`),
  facts([
    ['Opening', money(statement.opening)],
    ['Granted', money(statement.granted)],
    ['Adjusted to the site', statement.adjusted !== 0 && money(statement.adjusted)],
    ['Charged for jobs', money(statement.charged)],
    ['Written off', statement.written_off !== 0 && money(statement.written_off)],
    ['Closing', money(statement.closing)],
  ]),
  statement.used !== statement.charged && h('p.note',
    `Usage has ${money(statement.used)} for these dates. It counts a run when it ends, while the `
    + 'ledger splits a run that spans two periods.'));

/** @param {Query} scope @param {AbortSignal} signal */
function statements(scope, signal) {
  const body = loading();
  /** @param {AbortSignal} [pass] @returns {Promise<Statement[]>} */
  const load = pass => get('credits/statements', scope, pass);

  keepFresh(body, signal, async pass => {
    show(body, h('ul.rows.statements', (await load(pass)).map(drawStatement)));
    return REFRESH;
  });
  return card('Totals', csvButton('totals', STATEMENT_KEYS, load), body);
}

/** @param {string} title @param {UsageReport} report */
function usageTable(title, { rows, total }) {
  const most = Math.max(...rows.map(row => row.gpu_hours));
  /** @param {Usage} row */
  const bar = row => meter([
    { tone: 'busy', size: row.gpu_hours - row.idle_gpu_hours, label: 'GPU-hours at work' },
    { tone: 'warn', size: row.idle_gpu_hours, label: 'idle' }], most);
  return table([
    { title, kind: 'wide',
      cell: row => row === total ? 'In all' : [h('span.name', row.key ?? 'none'), bar(row)] },
    { title: 'GPU-hours', kind: 'number', cell: row => money(row.gpu_hours) },
    { title: 'Idle', kind: 'minor number', cell: row => money(row.idle_gpu_hours) },
    { title: 'Cost', kind: 'number',
      cell: row => row.costs.map(cost => h('div', withUnit(money(cost.amount), cost.unit))) },
  ], [...rows, total], row => row === total ? 'in all' : row.key);
}

/** @param {string} by @param {string} title @param {Query} scope @param {AbortSignal} signal */
function usage(by, title, scope, signal) {
  const body = loading();
  /** @param {AbortSignal} [pass] @returns {Promise<UsageReport>} */
  const load = pass => get('usage/report', { by, ...scope }, pass);

  keepFresh(body, signal, async pass => {
    const report = await load(pass);
    show(body, report.rows.length > 0 ? h('div.usage', usageTable(title, report))
      : empty('Nothing was used in this period', 'A job is counted when it ends.'));
    return REFRESH;
  });
  const exported = actionButton('CSV', async () => {
    const { rows, total } = await load();
    saveCsv(`usage-by-${by}`,
      [by, 'gpu_hours', 'idle_gpu_hours', ...total.costs.map(cost => `cost_${cost.unit}`)],
      rows.map(row => ({
        ...row, [by]: row.key,
        ...Object.fromEntries(row.costs.map(cost => [`cost_${cost.unit}`, cost.amount])),
      })));
  });
  return card(`By ${title.toLowerCase()}`, exported, body);
}

/** @param {Entry} entry */
const jobLink = entry => entry.job && h('a', { href: `#/jobs/${entry.job}` }, entry.job);

/** @type {import('./parts.js').Column<Entry>[]} */
const LEDGER_COLUMNS = [
  { title: 'When', kind: 'minor', cell: entry => dateAndTime(entry.at) },
  { title: 'Allocation', kind: 'wide', cell: entry => [
    h('span.name', allocationName(entry)),
    h('small.on-phone', dateAndTime(entry.at), entry.job ? [', job ', jobLink(entry)] : null),
    entry.note !== entry.category && entry.note && h('small', entry.note)] },
  { title: 'Kind', cell: entry => badge(ENTRY_TONES[entry.category] ?? 'quiet', entry.category) },
  { title: 'User', kind: 'minor', cell: entry => entry.user },
  { title: 'Job', kind: 'minor number', cell: jobLink },
  { title: 'Amount', kind: 'number',
    cell: entry => withUnit(exactMoney(entry.amount), entry.unit) },
];

/** @param {Query} scope @param {URLSearchParams} query @param {AbortSignal} signal */
function ledger(scope, query, signal) {
  const body = loading(), before = query.get('before');
  keepFresh(body, signal, async pass => {
    /** @type {Entry[]} */
    const found = await get('credits/ledger', { ...scope, before, limit: LEDGER_PAGE + 1 }, pass);
    const entries = found.slice(0, LEDGER_PAGE);
    show(body, entries.length > 0 ? h('div.ledger', table(LEDGER_COLUMNS, entries, each => each.id))
      : empty('No entries in this period', 'Every grant, hold and charge is written here.'),
    pager(entries, found.length > LEDGER_PAGE, !before, id => address(query, { before: id })));
    return REFRESH;
  });
  return card('Ledger', csvButton('ledger', ENTRY_KEYS,
    () => allRows('credits/ledger', scope, 'berth credits ledger --csv')), body);
}

/**
 * @param {Balance[]} balances @param {Balance | undefined} chosen
 * @param {URLSearchParams} query
 */
function filterForm(balances, chosen, query) {
  const wholeCluster = query.has('cluster') && !chosen && query.get('cluster');
  const menu = /** @type {HTMLSelectElement} */ (h('select', { name: 'allocation' },
    h('option', { value: '' }, 'all'),
    wholeCluster && h('option', { value: wholeCluster, selected: true }, `all of ${wholeCluster}`),
    balances.map(each => h('option', { value: allocationKey(each), selected: each === chosen },
      allocationName(each)))));
  const [since, until] = ['since', 'until'].map(name => dateField(name, query.get(name) ?? ''));

  function onsubmit() {
    const [cluster, account] = menu.value.split('/');
    location.hash = address(query, { cluster, account, since: since.value, until: until.value });
    return false;
  }
  return h('form.filters', { 'aria-label': 'Report', onsubmit },
    h('label', 'Allocation', menu), h('label', 'From', since), h('label', 'To', until),
    h('button', 'Show'));
}

/**
 * Where a period of the tabs begins. An allocation's first period pays for all that came before.
 * @param {string} period @param {Balance} [chosen]
 */
function startOf(period, chosen) {
  if (period === 'current') return chosen?.renewed_at && chosen.starts;
  return period === 'all' ? null : period;
}

/**
 * Without dates, the report is of the `chosen` allocation's current period, as its Spent is.
 * @param {Balance[]} balances @param {Balance | undefined} chosen
 * @param {URLSearchParams} query @param {AbortSignal} signal
 */
export function creditReport(balances, chosen, query, signal) {
  const since = query.get('since'), until = query.get('until');
  const period = since || until ? null : query.get('period') ?? (chosen ? 'current' : 'all');
  const cluster = query.get('cluster'), account = query.get('account');
  const scope = {
    ...cluster && (chosen || account) ? { allocation: allocationKey({ cluster, account }) }
      : { cluster },
    since: period ? startOf(period, chosen) : since, until,
  };
  const tabs = Object.entries({ ...chosen && { current: 'This period' }, ...PERIODS })
    .map(([key, label]) => h('a', {
      href: address(query, { period: key === 'current' ? null : key, since: null, until: null }),
      'aria-current': key === period,
    }, label));

  return [
    h('div.heading', h('h2', chosen ? `Report of ${allocationName(chosen)}` : 'Report'),
      h('nav.tabs.tools.periods', { 'aria-label': 'Period' }, tabs)),
    h('section.card', filterForm(balances, chosen, query)),
    ...balances.length > 0 ? [statements(scope, signal)] : [],
    h('div.halves', usage('user', 'Person', scope, signal),
      usage('project', 'Project', scope, signal)),
    ledger(scope, query, signal),
  ];
}
