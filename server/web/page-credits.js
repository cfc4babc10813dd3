// Allocations and budgets, above the report of who has used them.
import { get } from './api.js';
import { burnDown } from './burn-down.js';
import { allocationLink, allocationName, noAllocations } from './credit-parts.js';
import { creditReport } from './credit-report.js';
import { h, show } from './dom.js';
import { SECOND, dateAndTime, listed, money } from './format.js';
import { keepFresh } from './live.js';
import { card, facts, legend, loading, meter, sentence, table } from './parts.js';
import { Plot } from './plot.js';

/** @typedef {import('./types.js').Balance} Balance */
/** @typedef {import('./types.js').Budget} Budget */
/** @typedef {import('./types.js').Visit} Visit */

const REFRESH = 30 * SECOND;

/** @param {Balance} balance */
const figures = balance => facts([
  ['Granted', money(balance.granted)],
  ['Spent', money(balance.spent)],
  ['Held for jobs', money(balance.held)],
  ['Available', money(balance.available)],
  ['Overdraft', balance.overdraft > 0 && money(balance.overdraft)],
  ['The site says', balance.site_balance != null && money(balance.site_balance)],
  ['Difference', balance.difference != null && money(balance.difference)],
  ['Jobs can use', balance.usable !== balance.available && money(balance.usable)],
  ['Spent per day', balance.burn_per_day != null && money(balance.burn_per_day)],
]);

/**
 * Which period the figures are of, and what Spent has that no job of this period used.
 * @param {Balance} balance
 */
function periodNote({ starts, expires, renew, renew_amount: next, renewed_at: renewed, period }) {
  const notFromJobs = listed(' and ',
    period.debt && `a debt of ${money(period.debt)} from the previous period`,
    period.adjustments && `${money(period.adjustments)} charged to match the site's balance`);
  return h('p.note', listed(' ',
    `These figures are of the period from ${dateAndTime(starts ?? 0)}`
      + `${expires ? ` to ${dateAndTime(expires)}` : ''}.`,
    renew && `It renews each ${renew} with ${money(next ?? 0)}.`,
    period.written_off
      && `When the previous period ended, its unused ${money(period.written_off)} was written off.`,
    notFromJobs && `Spent includes ${notFromJobs}, which usage does not.`,
    renewed && 'A run that spanned the start counts in Spent only from then on.'));
}

/**
 * The allocation that the address names, if any. Its account may be left out, as in the CLI.
 * @param {Balance[]} balances @param {URLSearchParams} query
 */
function chosenOf(balances, query) {
  const ofCluster = balances.filter(each => each.cluster === query.get('cluster'));
  return ofCluster.find(each => each.account === query.get('account'))
    ?? (ofCluster.length === 1 && !query.has('account') ? ofCluster[0] : undefined);
}

/** @type {import('./parts.js').Column<Budget>[]} */
const BUDGET_COLUMNS = [
  { title: 'For', kind: 'wide', cell: budget => [
    h('span.name', budget.user ?? `project ${budget.project}`),
    meter([{ tone: 'good', size: Math.max(0, budget.available), label: 'available' },
      { tone: 'warn', size: budget.held, label: 'held' }], budget.gpu_hours)] },
  { title: 'GPU-hours', kind: 'number', cell: budget =>
    `${money(budget.gpu_hours)} ${budget.per === 'month' ? 'a month' : 'in all'}` },
  { title: 'Used', kind: 'minor number', cell: budget => money(budget.used) },
  { title: 'Held', kind: 'minor number', cell: budget => money(budget.held) },
  { title: 'Available', kind: 'number', cell: budget => money(budget.available) },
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
    show(body, table(BUDGET_COLUMNS, rows, row => `${row.user}/${row.project}/${row.per}`),
      rows.some(row => row.per === 'month')
        && h('p.note', 'For budgets, a month begins at midnight UTC.'));
    return 2 * REFRESH;
  });
  return section;
}

/** @param {Visit} visit */
export function creditsPage(visit) {
  const { query, signal } = visit;
  const list = loading(), head = h('header'), numbers = h('div.figures'), plot = new Plot(signal);
  const chart = h('section.card', { hidden: true, 'aria-label': 'Burn-down' },
    head, numbers, plot.element);
  const report = h('div.stack');
  let reported = new AbortController(), reportedSubject = '';
  signal.addEventListener('abort', () => reported.abort());

  /**
   * The report refreshes itself, and is drawn anew only for a new allocation or a new period.
   * @param {Balance[]} balances @param {Balance} [chosen]
   */
  function drawReport(balances, chosen) {
    const subject = `${balances.length} ${chosen?.starts}`;
    if (subject === reportedSubject) return;
    reportedSubject = subject;
    reported.abort();
    reported = new AbortController();
    report.replaceChildren(...creditReport(balances, chosen, query, reported.signal));
  }

  keepFresh(list, signal, async pass => {
    /** @type {Balance[]} */
    const balances = await get('credits', {}, pass);
    const chosen = chosenOf(balances, query), plotted = chosen ?? balances.at(0);
    chart.hidden = !plotted;
    show(list, plotted ? h('div.grid', balances.map(each => allocationLink(each, each === chosen)))
      : h('section.card', noAllocations()));
    drawReport(balances, chosen);
    if (!plotted) return REFRESH;

    const { cluster, account } = plotted;
    const picture = burnDown(plotted, await get('credits/days', { cluster, account }, pass));
    show(head, h('h2', `${allocationName(plotted)}, in ${plotted.unit}`), legend(picture.series));
    show(numbers, figures(plotted), periodNote(plotted),
      plotted.warnings.map(warning => h('p.notice', { 'data-tone': 'warn' }, sentence(warning))));
    plot.draw(picture);
    return REFRESH;
  });
  return [h('div.heading', h('h1', 'Credits')), list, chart, budgets(visit), report];
}
