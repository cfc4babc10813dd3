// Allocations, as every page shows them.
import { withQuery } from './api.js';
import { h } from './dom.js';
import { DAY, date, money, now } from './format.js';
import { empty, meter } from './parts.js';

/** @typedef {import('./types.js').Balance} Balance */

const SOON = 30 * DAY;

/** @param {{cluster: string, account: ?string}} allocation */
export const allocationName = ({ cluster, account }) => account ? `${cluster} ${account}` : cluster;

export const noAllocations = () => empty('No allocations',
  'Every cluster is unmetered. An admin adds one with `berth credits grant CLUSTER AMOUNT`.');

/**
 * The tone and the words of the server's outlook.
 * @param {Balance} balance @returns {[string, string]}
 */
export function outlook(balance) {
  const { starts, expires, renew, runs_out: runsOut, expires_unused: unused } = balance;
  const expiry = date(expires ?? 0), verb = renew ? 'Renews after' : 'Expires on';
  switch (balance.outlook) {
    case 'not-started': return ['quiet', `Starts on ${date(starts ?? 0)}`];
    case 'expired': return ['quiet', `Expired on ${expiry}`];
    case 'used-up': return ['bad', renew ? `Used up. ${verb} ${expiry}` : 'Used up'];
    case 'expires-unused': return ['warn', `${money(unused ?? 0)} will expire unused on ${expiry}`];
    case 'runs-out': return [
      Date.parse(runsOut ?? '') < now() + SOON ? 'bad' : expires ? 'warn' : 'quiet',
      `Runs out on ${date(runsOut ?? 0)}${expires ? `. ${verb} ${expiry}` : ''}`];
    default: return ['quiet', expires ? `${verb} ${expiry}` : 'Does not expire'];
  }
}

/**
 * Why jobs can use more or less than is available by the ledger, if they can.
 * @param {Balance} balance
 */
const usableNote = ({ usable, available, overdraft, limited_by_site: bySite }) =>
  usable !== Math.max(0, available) && (bySite
    ? `By the site's own balance. The ledger has ${money(available)}`
    : `With the overdraft of ${money(overdraft)}`);

/**
 * Shows what jobs can still be placed with.
 * @param {Balance} balance @param {boolean} [chosen]
 */
export function allocationLink(balance, chosen) {
  const { cluster, account, usable, held, granted, overdraft, unit } = balance;
  const [tone, words] = outlook(balance), note = usableNote(balance);
  return h('a.allocation', {
    href: withQuery('#/credits', { cluster, account }), 'data-key': allocationName(balance),
    'aria-current': chosen,
  },
  h('div.spread', h('strong', allocationName(balance)),
    h('span', h('b', money(usable)), ` of ${money(granted)} ${unit}`)),
  meter([{ tone: 'good', size: usable, label: 'left for jobs' },
    { tone: 'warn', size: held, label: 'held for jobs' }], granted + overdraft),
  note && h('small', note),
  h('small.toned', { 'data-tone': tone }, words));
}
