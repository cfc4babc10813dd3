// Allocations and budgets, who has used them, and the ledger.
import { get, withQuery } from './api.js';
import { burnDown } from './burn-down.js';
import { allocationLink, allocationName, noAllocations } from './credit-parts.js';
import { allRows, csvButton } from './csv.js';
import { h, show } from './dom.js';
import { SECOND, amount, dateAndTime } from './format.js';
import { keepFresh } from './live.js';
import {
  badge, card, empty, facts, legend, loading, meter, pager, sentence, table,
} from './parts.js';
import { Plot } from './plot.js';

/** @typedef {import('./types.js').Balance} Balance */
/** @typedef {import('./types.js').Budget} Budget */
/** @typedef {import('./types.js').Usage} Usage */
/** @typedef {import('./types.js').Entry} Entry */
/** @typedef {import('./types.js').Visit} Visit */

const REFRESH = 30 * SECOND, LEDGER_PAGE = 15;
const PERIODS = { '7d': '7 days', '30d': '30 days', '365d': 'A year', all: 'All' };

/** @type {Record<string, string>} */
const ENTRY_TONES = { grant: 'good', charge: 'busy', hold: 'warn' };

/**
 * This page's address, with some changes.
 * @param {URLSearchParams} query @param {import('./api.js').Query} changes
 */
const address = (query, changes) =>
  withQuery('#/credits', { ...Object.fromEntries(query), ...changes });

/** @param {Balance} balance */
const figures = balance => facts([
  ['Granted', amount(balance.granted)],
  ['Spent', amount(balance.spent)],
  ['Held for jobs', amount(balance.held)],
  ['Available', amount(balance.available)],
  ['Spent per day', balance.burn_per_day != null && amount(balance.burn_per_day)],
  ['The site says', balance.site_balance != null && amount(balance.site_balance)],
  ['Difference', balance.difference != null && amount(balance.difference)],
]);

/** @param {Visit} visit */
function allocations({ query, signal }) {
  const list = loading(), head = h('header'), numbers = h('div.figures'), plot = new Plot(signal);
  const chart = h('section.card', { hidden: true, 'aria-label': 'Burn-down' },
    head, numbers, plot.element);

  keepFresh(list, signal, async pass => {
    /** @type {Balance[]} */
    const balances = await get('credits', {}, pass);
    const chosen = balances.find(each => each.cluster === query.get('cluster')
      && (each.account ?? '') === (query.get('account') ?? '')) ?? balances.at(0);
    chart.hidden = !chosen;
    show(list, chosen ? h('div.grid', balances.map(each => allocationLink(each, each === chosen)))
      : h('section.card', noAllocations()));
    if (!chosen) return REFRESH;

    const { cluster, account } = chosen;
    const picture = burnDown(chosen, await get('credits/days', { cluster, account }, pass));
    show(head, h('h2', `${allocationName(chosen)}, in ${chosen.unit}`), legend(picture.series));
    show(numbers, figures(chosen),
      chosen.warnings.map(warning => h('p.notice', { 'data-tone': 'warn' }, sentence(warning))));
    plot.draw(picture);
    return REFRESH;
  });
  return [list, chart];
}

/** @type {import('./parts.js').Column<Budget>[]} */
const BUDGET_COLUMNS = [
  { title: 'For', kind: 'wide', cell: budget => [
    h('span.name', budget.user ?? `project ${budget.project}`),
    meter([{ tone: 'good', size: Math.max(0, budget.available), label: 'available' },
      { tone: 'warn', size: budget.held, label: 'held' }], budget.gpu_hours)] },
  { title: 'GPU-hours', kind: 'number', cell: budget =>
    `${amount(budget.gpu_hours)} ${budget.per === 'month' ? 'a month' : 'in all'}` },
  { title: 'Used', kind: 'minor number', cell: budget => amount(budget.used) },
  { title: 'Held', kind: 'minor number', cell: budget => amount(budget.held) },
  { title: 'Available', kind: 'number', cell: budget => amount(budget.available) },
];

/**
 * The card is hidden while the lab has no budgets.
 * @param {Visit} visit
 */
function budgets({ signal }) {
  const body = loading(), section = card('Budgets', null, body);
  section.hidden = true;
  keepFresh(body, signal, async pass => {
    /** @type {Budget[]} */
    const rows = await get('credits/budgets', {}, pass);
    section.hidden = rows.length === 0;
    show(body, table(BUDGET_COLUMNS, rows, row => `${row.user}/${row.project}/${row.per}`));
    return 2 * REFRESH;
  });
  return section;
}

/** @param {string} title @param {Usage[]} rows */
function usageTable(title, rows) {
  const most = Math.max(...rows.map(row => row.gpu_hours));
  /** @param {Usage} row */
  const bar = row => meter([
    { tone: 'busy', size: row.gpu_hours - row.idle_gpu_hours, label: 'GPU-hours at work' },
    { tone: 'warn', size: row.idle_gpu_hours, label: 'idle' }], most);
  return table([
    { title, kind: 'wide', cell: row => [h('span.name', row.key ?? 'none'), bar(row)] },
    { title: 'GPU-hours', kind: 'number', cell: row => amount(row.gpu_hours) },
    { title: 'Idle', kind: 'number', cell: row => amount(row.idle_gpu_hours) },
    { title: 'Cost', kind: 'minor number',
      cell: row => row.costs.map(cost => h('small', `${amount(cost.amount)} ${cost.unit}`)) },
  ], rows, row => row.key);
}

/** @param {string} by @param {string} title @param {?string} since @param {AbortSignal} signal */
function usageCard(by, title, since, signal) {
  const body = loading();
  /** @param {AbortSignal} [pass] @returns {Promise<Usage[]>} */
  const load = pass => get('usage', { by, since }, pass);

  keepFresh(body, signal, async pass => {
    const rows = await load(pass);
    show(body, rows.length > 0 ? h('div.scroll', usageTable(title, rows))
      : empty('Nothing was used in this period', 'A job is counted when it ends.'));
    return 2 * REFRESH;
  });
  const exported = async () => (await load()).map(row => ({
    ...row, [by]: row.key, cost: row.costs.map(cost => `${cost.amount} ${cost.unit}`).join(' + '),
  }));
  return card(`By ${title.toLowerCase()}`,
    csvButton(`usage-by-${by}`, [by, 'gpu_hours', 'idle_gpu_hours', 'cost'], exported), body);
}

/** @param {Visit} visit */
function usage({ query, signal }) {
  const period = query.get('period') ?? '30d', since = period === 'all' ? null : period;
  return [
    h('div.heading', h('h2', 'Usage'), h('nav.tabs.tools', { 'aria-label': 'Period' },
      Object.entries(PERIODS).map(([key, label]) =>
        h('a', { href: address(query, { period: key }), 'aria-current': key === period }, label)))),
    h('div.halves', usageCard('user', 'Person', since, signal),
      usageCard('project', 'Project', since, signal)),
  ];
}

/** @type {import('./parts.js').Column<Entry>[]} */
const LEDGER_COLUMNS = [
  { title: 'When', kind: 'minor', cell: entry => dateAndTime(entry.at) },
  { title: 'Allocation', kind: 'wide',
    cell: entry => [h('span.name', allocationName(entry)), entry.note && h('small', entry.note)] },
  { title: 'Kind', cell: entry => badge(ENTRY_TONES[entry.kind] ?? 'quiet', entry.kind) },
  { title: 'User', kind: 'minor', cell: entry => entry.user },
  { title: 'Job', kind: 'number',
    cell: entry => entry.job && h('a', { href: `#/jobs/${entry.job}` }, entry.job) },
  { title: 'Amount', kind: 'number', cell: entry => amount(entry.amount) },
  { title: 'Unit', kind: 'minor', cell: entry => entry.unit },
];

/** @param {Visit} visit */
function ledger({ query, signal }) {
  const body = loading(), cluster = query.get('cluster'), before = query.get('before');
  keepFresh(body, signal, async pass => {
    /** @type {Entry[]} */
    const found = await get('credits/ledger', { cluster, before, limit: LEDGER_PAGE + 1 }, pass);
    const entries = found.slice(0, LEDGER_PAGE);
    show(body, entries.length > 0 ? table(LEDGER_COLUMNS, entries, entry => entry.id)
      : empty('No entries', 'Every grant, hold and charge is written here.'),
    pager(entries, found.length > LEDGER_PAGE, !before, id => address(query, { before: id })));
    return REFRESH;
  });
  const keys = ['id', 'at', 'cluster', 'account', 'kind', 'amount', 'unit', 'job', 'user', 'note'];
  return card(cluster ? `Ledger of ${cluster}` : 'Ledger', csvButton('ledger', keys,
    () => allRows('credits/ledger', { cluster }, 'berth credits ledger --csv')), body);
}

/** @param {Visit} visit */
export const creditsPage = visit => [h('div.heading', h('h1', 'Credits')),
  ...allocations(visit), budgets(visit), ...usage(visit), ledger(visit)];
