// What is left of an allocation, day by day, against its expiry.
import { outlook } from './credit-parts.js';
import { DAY, amount, day, now } from './format.js';

/** @typedef {import('./types.js').Balance} Balance */

const LEFT = { tone: 'busy', label: 'Left' };
const FORECAST = { tone: 'violet', label: 'Forecast' };
const EVEN = { tone: 'quiet', label: 'Even pace to the expiry' };
const FURTHEST = 365 * DAY; // how far to forecast an allocation that does not expire

/**
 * The forecast's line. It ends at zero, or at the expiry with the credit that will be lost.
 * @param {Balance} balance
 */
function forecast({ granted, spent, expires, burn_per_day: burn, runs_out: runsOut }) {
  const left = granted - spent, limit = expires ? Date.parse(expires) : now() + FURTHEST;
  if (left <= 0 || limit <= now() || burn == null || (!burn && !expires)) return [];
  const zero = runsOut ? Date.parse(runsOut) : now() + DAY * left / burn;
  const end = Math.min(zero, limit);
  const share = end > now() ? (end - now()) / (zero - now()) : 1;
  return [{ x: now(), y: left }, { x: end, y: left * (1 - share) }];
}

/**
 * @param {Balance} balance
 * @param {import('./types.js').Day[]} days
 * @returns {import('./plot.js').Picture}
 */
export function burnDown(balance, days) {
  const expiry = balance.expires ? Date.parse(balance.expires) : null;
  const start = days.length > 0 ? Date.parse(days[0].day) : now();
  const left = days.map(each =>
    ({ x: Math.min(Date.parse(each.day) + DAY, now()), y: each.granted - each.spent }));

  const whole = balance.granted;
  const even = expiry ? [{ x: start, y: whole }, { x: expiry, y: 0 }] : [];
  left.unshift({ x: start, y: left.at(0)?.y ?? whole });
  const ahead = forecast(balance);
  /** @param {number} value */
  const say = value => `${amount(value)} ${balance.unit}`;

  return {
    description: `${say(balance.granted - balance.spent)} left. ${outlook(balance)[1]}.`,
    x: {
      min: start, max: Math.max(now(), expiry ?? 0, ahead.at(-1)?.x ?? 0, start + DAY), say: day,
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
