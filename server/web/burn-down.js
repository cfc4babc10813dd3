// What is left of an allocation, day by day, against its expiry.
import { outlook } from './credit-parts.js';
import { DAY, MINUTE, amount, date, money, now, utcOffset } from './format.js';

/** @typedef {import('./types.js').Balance} Balance */

const LEFT = { tone: 'busy', label: 'Left' };
const FORECAST = { tone: 'violet', label: 'Forecast' };
const EVEN = { tone: 'quiet', label: 'Even pace to the expiry' };
const FURTHEST = 365 * DAY; // how far to forecast an allocation that does not expire

/**
 * A time's place on the axis, which counts the viewer's clock time as if it were UTC. So a day is
 * always DAY long, and the ticks fall on the viewer's midnights.
 * @param {number} time
 */
const onAxis = time => time + utcOffset(time) * MINUTE;

/**
 * The forecast's line. It ends at zero, or at the expiry with the credit that will be lost.
 * @param {Balance} balance
 */
function forecast({ outlook: kind, unspent, expires, runs_out: runsOut, expires_unused: unused }) {
  const from = { x: onAxis(now()), y: unspent };
  if (kind === 'expires-unused') return [from, { x: onAxis(Date.parse(expires ?? '')), y: unused }];
  if (kind !== 'runs-out') return [];
  const lasts = onAxis(Date.parse(runsOut ?? '')) - from.x;
  const share = expires ? 1 : Math.min(1, FURTHEST / lasts);
  return [from, { x: from.x + share * lasts, y: unspent * (1 - share) }];
}

/**
 * @param {Balance} balance
 * @param {import('./types.js').Day[]} days of the viewer's time zone
 * @returns {import('./plot.js').Picture}
 */
export function burnDown(balance, days) {
  const today = onAxis(now());
  const expiry = balance.expires ? onAxis(Date.parse(balance.expires)) : null;
  const start = days.length > 0 ? Date.parse(days[0].day) : today;
  const left = days.map(each =>
    ({ x: Math.min(Date.parse(each.day) + DAY - 1, today), y: each.granted - each.spent }));

  const whole = balance.granted;
  const even = expiry ? [{ x: start, y: whole }, { x: expiry, y: 0 }] : [];
  left.unshift({ x: start, y: left.at(0)?.y ?? whole });
  const ahead = forecast(balance);
  /** @param {number} value */
  const say = value => `${money(value)} ${balance.unit}`;

  return {
    description: `${say(balance.unspent)} unspent. ${outlook(balance)[1]}.`,
    x: {
      min: start, max: Math.max(today, expiry ?? 0, ahead.at(-1)?.x ?? 0, start + DAY),
      say: x => date(x, { timeZone: 'UTC' }),
      steps: [1, 2, 7, 14, 30, 61, 91, 183, 365].map(count => count * DAY),
    },
    y: { say: amount },
    series: [
      { ...LEFT, points: left, filled: true, say },
      { ...FORECAST, points: ahead, dashed: true, say },
      { ...EVEN, points: even, dashed: true, say },
    ].filter(each => each.points.length > 0),
  };
}
