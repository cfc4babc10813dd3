// Cancelling and rerunning, which are the same for a job and a group.
import { get, post } from './api.js';
import { h } from './dom.js';
import { UNFINISHED } from './job-parts.js';
import { confirmThen } from './parts.js';

/** @typedef {{id: number | string, user: string, state: string, private: boolean}} Subject */

/** @param {'job' | 'group'} kind @param {Subject} subject @param {() => void} refresh */
const askToCancel = (kind, { id }, refresh) => confirmThen({
  title: `Cancel ${kind} ${id}?`, yes: `Cancel the ${kind}`,
  text: kind === 'job' ? 'If it is running, it is stopped. Its log and files are kept.'
    : 'Every task that has not ended is stopped. Logs and files are kept.',
}, () => post(`${kind}s/${id}/cancel`).then(refresh));

/** @param {'job' | 'group'} kind @param {Subject} subject @param {boolean} own */
function askToRerun(kind, { id, user }, own) {
  const key = crypto.randomUUID(); // so that a second try after an outage makes no second job
  confirmThen({
    title: `Rerun ${kind} ${id}?`, yes: `Rerun the ${kind}`,
    text: `This submits a new ${kind} with the same script, files and request.`
      + (own ? '' : ` It is ${user}'s code, and it will run as you.`),
  }, async () => {
    /** @type {import('./types.js').Spec} */
    const spec = await get(`${kind}s/${id}/spec`);
    if (spec.secrets?.length)
      throw new Error(`it needs secrets that Berth does not keep (${spec.secrets.join(', ')}); `
        + `set them in a shell, and run \`berth rerun ${id}\``);
    if (spec.policy?.interactive)
      throw new Error('that job was interactive; open another with `berth shell`');
    delete spec.policy?.after;
    /** @type {import('./types.js').Receipt} */
    const receipt = await post('jobs', spec, { 'Idempotency-Key': key });
    location.hash = receipt.group && kind === 'group' ? `#/groups/${receipt.group}`
      : `#/jobs/${receipt.ids[0]}`;
  });
}

/**
 * The buttons that this session may use.
 * @param {'job' | 'group'} kind
 * @param {Subject} subject
 * @param {import('./types.js').Session} session
 * @param {() => void} refresh
 */
export function actions(kind, subject, session, refresh) {
  const own = subject.user === session.user;
  return !session.read_only && h('div.tools',
    UNFINISHED.includes(subject.state) && (own || session.admin) && h('button.danger',
      { 'data-key': 'cancel', onclick: () => askToCancel(kind, subject, refresh) }, 'Cancel'),
    (own || !subject.private) && h('button',
      { 'data-key': 'rerun', onclick: () => askToRerun(kind, subject, own) }, 'Rerun'));
}
