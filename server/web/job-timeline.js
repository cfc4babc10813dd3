// A job's attempts, side by side on one axis of time.
import { h } from './dom.js';
import { duration, listed, dateAndTime, timeOrNow } from './format.js';
import { reasonInWords, toneOf } from './job-parts.js';
import { badge, card, legend } from './parts.js';

/** @typedef {import('./types.js').Attempt} Attempt */
/** @typedef {{from: number, to: number, tone: string, label: string}} Stretch */

const QUEUED = { tone: 'warn', label: 'in the queue' };
const RUNNING = { tone: 'busy', label: 'running' };

/**
 * A requeue puts an attempt back in the queue between its runs.
 * @param {Attempt} attempt
 */
function stretchesOf(attempt) {
  /** @type {Stretch[]} */
  const found = [];
  let from = Date.parse(attempt.created_at);
  for (const run of attempt.runs) {
    const start = Date.parse(run.started_at), to = timeOrNow(run.ended_at ?? attempt.ended_at);
    found.push({ ...QUEUED, from, to: start },
      { ...RUNNING, from: start, to, label: run.node ? `on ${run.node}` : RUNNING.label });
    from = to;
  }
  if (attempt.runs.length === 0 || attempt.state === 'queued')
    found.push({ ...QUEUED, from, to: timeOrNow(attempt.ended_at) });
  return found;
}

/** @param {Stretch} stretch */
const inWords = ({ from, to, label }) => `${duration(to - from)} ${label}`;

/** @param {import('./types.js').FullJob} job */
export function timeline(job) {
  const lanes = job.attempts.map(attempt => ({ attempt, stretches: stretchesOf(attempt) }));
  const times = lanes.flatMap(lane => lane.stretches).flatMap(({ from, to }) => [from, to]);
  const start = Math.min(Date.parse(job.submitted_at), ...times);
  const end = Math.max(timeOrNow(job.ended_at), ...times);
  /** @param {number} ms */
  const share = ms => `${100 * Math.max(ms, 0) / (end - start || 1)}%`;

  return card('Timeline', legend([QUEUED, RUNNING]),
    h('ol.timeline', lanes.map(({ attempt, stretches }) => h('li',
      h('div.lane-name', h('strong', attempt.cluster), h('span', attempt.offer),
        badge(toneOf(attempt.state), attempt.state)),
      h('div.lane', stretches.map(each => h('span', {
        'data-tone': each.tone, title: inWords(each),
        style: `left: ${share(each.from - start)}; width: ${share(each.to - each.from)}`,
      }))),
      h('small', listed(' · ', stretches.map(inWords).join(', then '), attempt.rival && 'raced',
        attempt.scheduler_id && `job ${attempt.scheduler_id} there`,
        reasonInWords(attempt.cause ?? attempt.reason ?? '')))))),
    h('div.axis', h('span', dateAndTime(start)),
      h('span', job.ended_at ? dateAndTime(end) : 'now')));
}
