// One job.
import { get, withQuery } from './api.js';
import { curvesCard, metricText } from './curves.js';
import { h, show } from './dom.js';
import { SECOND, amount, listed, dateAndTime, money, quoted, resources } from './format.js';
import { actions, folderInPlace } from './job-actions.js';
import { filesCard } from './job-files.js';
import { gpuCard } from './job-gpus.js';
import { logCard } from './job-log.js';
import { gpusOf, reasonInWords, redoneLink, runTime, stateBadge, toneOf } from './job-parts.js';
import { timeline } from './job-timeline.js';
import { NEVER, keepFresh } from './live.js';
import { badge, card, empty, facts, loading, prose, sentence, table } from './parts.js';

/** @typedef {import('./types.js').FullJob} FullJob */

/** @type {Record<string, [string, string]>} */
const STANDINGS = {
  queued: ['warn', 'in its queue'],
  now: ['good', 'free now'],
  queue: ['quiet', 'busy'],
  wait: ['quiet', 'not yet'],
  never: ['quiet', 'cannot run'],
};

/** @param {import('./types.js').Why} why */
const whyCard = why => card('Why it waits', null,
  h('p', sentence(why.summary)),
  h('ul.rows', why.clusters.map(each => h('li.standing',
    h('span', h('strong', each.cluster), ' ', each.offer),
    badge(...STANDINGS[each.queued ? 'queued' : each.standing] ?? ['quiet', each.standing]),
    h('small', prose(listed(' · ', each.reason,
      each.scheduler_reason && `the scheduler says “${each.scheduler_reason}”`)))))),
  why.advice.map(advice => h('p.notice', { 'data-tone': 'busy' }, sentence(advice))));

/** @param {FullJob} job */
const verdict = job => job.ended_at && job.reason && job.state !== 'succeeded'
  && h('div.notice', { 'data-tone': toneOf(job.state), 'data-key': 'verdict' },
    h('strong', sentence(reasonInWords(job.reason))),
    job.detail && h('pre', job.detail),
    job.advice && h('p', prose(job.advice.replace(/: (.*)/, ': `$1`'))));

/** @param {string} key @param {?string} value */
const filterLink = (key, value) =>
  value && h('a', { href: withQuery('#/jobs', { [key]: value }) }, value);

/** @type {Record<string, string>} */
const FOLDER_STATES = { purged: 'purged by the site', expired: 'deleted by its agent',
  cleaned: 'deleted by its owner' };

/** @param {import('./types.js').Attempt} [attempt] */
const folderOf = attempt => attempt && listed(' · ', attempt.folder,
  FOLDER_STATES[attempt.folder_state],
  attempt.folder_kept_until && `kept until ${dateAndTime(attempt.folder_kept_until)}`);

/** @param {FullJob} job */
const details = job => card('Details', null, facts([
  ['User', filterLink('user', job.user)],
  ['Project', filterLink('project', job.project)],
  ['Tags', job.tags.length > 0 && job.tags.flatMap(tag => [filterLink('tag', tag), ' '])],
  ['Group', job.group && h('a', { href: `#/groups/${job.group}` }, job.group)],
  ['Task', job.task],
  ['Rerun', job.redone_by && redoneLink(job)],
  ['Asked for', resources(job.resources)],
  ['Data', job.data.join(', ')],
  ['Cluster', filterLink('cluster', job.cluster)],
  ['Id there', job.scheduler_id],
  ['GPUs', job.gpu_model && gpusOf(job)],
  ['Submitted', dateAndTime(job.submitted_at)],
  ['Started', job.started_at && dateAndTime(job.started_at)],
  ['Ended', job.ended_at && dateAndTime(job.ended_at)],
  ['Run time', runTime(job)],
  ['Exit code', job.exit_code?.toString()],
  ['GPU-hours', job.gpu_hours > 0 && amount(job.gpu_hours)],
  ['Cost', job.cost ? `${money(job.cost)} ${job.cost_unit}` : null],
  ['Folder', folderOf(job.attempts.filter(attempt => attempt.runs.length > 0).at(-1))],
  ['Files kept until', job.files_kept_until && dateAndTime(job.files_kept_until)],
  ['Log kept until', job.log_kept_until && dateAndTime(job.log_kept_until)],
]));

/** @param {FullJob} job */
const offlineNotice = job => job.stale && h('p.notice', { 'data-tone': 'warn' },
  prose(`The agent on ${job.cluster} is offline, so this is the last that was known.`
    + (job.cancelled ? ' The job is stopped when the agent is back; '
      + `\`berth cancel --force ${job.id}\` gives it up now.` : '')));

/** @param {import('./types.js').Compared} job */
const metricsCard = ({ metrics, step, note, metrics_at: written }) => written
  && card('Metrics', step !== null && h('span.note', `at step ${metricText(step)}`),
    h('div.scroll', table([
      { title: 'Name', kind: 'wide', cell: ([name]) => h('span', { title: name }, name) },
      { title: 'Last value', kind: 'number', cell: ([, value]) => metricText(value) },
    ], Object.entries(metrics), ([name]) => name)),
    note && h('p.note', sentence(note)));

/** @param {string} base64 */
const decoded = base64 =>
  new TextDecoder().decode(Uint8Array.from(atob(base64), byte => byte.charCodeAt(0)));

/** @param {string} id @param {AbortSignal} signal */
function scriptCard(id, signal) {
  const body = loading();
  keepFresh(body, signal, async pass => {
    /** @type {import('./types.js').Spec} */
    const spec = await get(`jobs/${id}/spec`, { show: 1 }, pass);
    const words = [spec.variables ?? [], spec.script_path ?? [], spec.argv ?? []].flat();
    const folder = folderInPlace(spec);
    show(body, h('pre.source', { tabindex: 0 }, words.map(quoted).join(' ')),
      folder && h('p.note', `It has no copy of its own, and runs in ${folder}.`),
      spec.script && h('pre.source', { tabindex: 0 }, decoded(spec.script)));
    return NEVER;
  });
  return card('Script', null, body);
}

/**
 * A placeholder for a card that refreshes itself, and so is made only once, when first needed.
 * @param {() => Node} make
 */
function slot(make) {
  const element = h('div.slot');
  /** @param {unknown} due */
  const fillIf = due => due && !element.hasChildNodes() && element.append(make());
  return { element, fillIf };
}

/**
 * Says why the job's script, log and files cannot be shown, if they cannot.
 * @param {FullJob} job @param {import('./types.js').Session} session
 */
function withheld(job, session) {
  if (job.origin !== 'berth')
    return empty('Not sent through Berth', 'So it has no script, log or files here.');
  if (job.purged_at)
    return empty('A purged job',
      `Its script, log and files were erased ${dateAndTime(job.purged_at)}.`);
  if (job.private && (job.user !== session.user || session.read_only))
    return empty('A private job', `Only ${job.user} can see its script, log and files`
      + (session.read_only ? ', and not on a read-only screen.' : '.'));
  return null;
}

/** @param {import('./types.js').Visit} visit */
export function jobPage({ id, session, signal }) {
  const head = loading(), story = h('div.slot'), side = h('div.slot'), gpus = gpuCard(signal);
  const log = slot(() => logCard(id, signal)), files = slot(() => filesCard(id, signal));
  const script = slot(() => scriptCard(id, signal)), curves = curvesCard(signal, null);

  const refresh = keepFresh(head, signal, async pass => {
    /** @type {FullJob} */
    const job = await get(`jobs/${id}`, {}, pass);
    const closed = withheld(job, session);
    const waits = job.state === 'waiting' || job.state === 'queued';
    const why = waits && !closed && await get(`jobs/${id}/why`, {}, pass);
    const ran = !closed && job.attempts.some(attempt => attempt.runs.length > 0);
    /** @type {import('./types.js').Compared[]} */
    const compared = ran ? await get('comparison', { of: id, before: job.id + 1 }, pass) : [];

    document.title = `${job.id} ${job.name} · ${job.state} · Berth`;
    show(head, h('div.heading', h('h1', h('span.id', job.id), ' ', job.name),
      stateBadge(job), job.origin === 'berth' && actions('job', job, session, () => refresh())));
    show(story, offlineNotice(job), verdict(job), why && whyCard(why),
      job.attempts.length > 0 && timeline(job), closed && h('section.card', closed));
    show(side, compared.map(metricsCard), details(job));
    curves.update(compared);
    gpus.update(job.gpu_use);
    log.fillIf(ran);
    files.fillIf(ran && job.ended_at && !session.read_only);
    script.fillIf(!closed);
    return (job.ended_at ? 60 : 2) * SECOND;
  });

  return [head, h('div.columns',
    h('div.stack', story, curves.element, log.element, gpus.element, script.element),
    h('div.stack', side, files.element))];
}
