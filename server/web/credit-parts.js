// Allocations, as every page shows them.
import { withQuery } from './api.js';
import { h } from './dom.js';
import { DAY, amount, day, now } from './format.js';
import { empty, meter } from './parts.js';

/** @typedef {import('./types.js').Balance} Balance */

const SOON = 30 * DAY;

/** @param {{cluster: string, account: ?string}} allocation */
export const allocationName = ({ cluster, account }) => account ? `${cluster} ${account}` : cluster;

export const noAllocations = () => empty('No allocations',
  'Every cluster is unmetered. An admin adds one with `berth credits grant CLUSTER AMOUNT`.');

/**
 * What will become of the allocation at its present pace of spending.
 * @param {Balance} balance @returns {[string, string]}
 */
export function outlook(balance) {
  const { granted, spent, starts, expires, runs_out: runsOut, expires_unused: unused } = balance;
  if (starts && Date.parse(starts) > now()) return ['quiet', `Starts on ${day(starts)}`];
  if (expires && Date.parse(expires) <= now()) return ['quiet', `Expired on ${day(expires)}`];
  if (spent >= granted) return ['bad', 'Used up'];
  const soon = runsOut && Date.parse(runsOut) < now() + SOON;
  if (runsOut && !expires) return [soon ? 'bad' : 'quiet', `Lasts until about ${day(runsOut)}`];
  if (runsOut && expires)
    return [soon ? 'bad' : 'warn', `Runs out about ${day(runsOut)}; expires ${day(expires)}`];
  if (expires && unused && spent > 0)
    return ['warn', `About ${amount(unused)} will expire unused on ${day(expires)}`];
  return ['quiet', expires ? `Expires on ${day(expires)}` : 'Does not expire'];
}

/** @param {Balance} balance @param {boolean} [chosen] */
export function allocationLink(balance, chosen) {
  const { cluster, account, available, held, granted, unit } = balance;
  const [tone, words] = outlook(balance);
  return h('a.allocation', {
    href: withQuery('#/credits', { cluster, account }), 'data-key': allocationName(balance),
    'aria-current': chosen,
  },
  h('div.spread', h('strong', allocationName(balance)),
    h('span', h('b', amount(available)), ` of ${amount(granted)} ${unit}`)),
  meter([{ tone: 'good', size: available, label: 'available' },
    { tone: 'warn', size: held, label: 'held for jobs' }], granted),
  h('small.toned', { 'data-tone': tone }, words));
}
