// Cancelling and rerunning, which are the same for a job and a group.
import { get, post } from './api.js';
import { h } from './dom.js';
import { UNFINISHED } from './job-parts.js';
import { actionButton, confirmThen } from './parts.js';

/** @typedef {{id: number | string, user: string, state: string, private: boolean,
 *     purged_at: ?string}} Subject */
/** @typedef {import('./types.js').Spec} Spec */

/** @param {'job' | 'group'} kind @param {Subject} subject @param {() => void} refresh */
const askToCancel = (kind, { id }, refresh) => confirmThen({
  title: `Cancel ${kind} ${id}?`, yes: `Cancel the ${kind}`,
  text: kind === 'job' ? 'If it is running, it is stopped. Its log and files are kept.'
    : 'Every task that has not ended is stopped. Logs and files are kept.',
}, () => post(`${kind}s/${id}/cancel`).then(refresh));

/**
 * The existing folder that the job runs in, if it does not get a copy of its own.
 * @param {Spec} spec
 */
export function folderInPlace({ chdir, clusters, policy }) {
  if (policy?.from) return `the folder of job ${policy.from}`;
  return chdir && `${chdir} on ${clusters?.join(' or ') ?? 'whichever cluster takes it'}`;
}

/** @param {Spec} spec @param {string} user @param {boolean} own */
function rerunNotes(spec, user, own) {
  const folder = folderInPlace(spec), left = !own && spec.credentials?.paths;
  return (own ? '' : ` It is ${user}'s code, and it will run as you.`)
    + (left ? ` It will not have their credential files: ${left.join(', ')}.` : '')
    + (!folder ? '' : own ? ` It will run in ${folder}, and may overwrite the results there.`
      : ` It ran in ${folder}, so it needs \`berth rerun\` with a folder of your choice.`);
}

/**
 * Prepares the policy for a rerun: `after` keeps only the jobs whose files the old job took. If the
 * old job is another member's, those jobs also go into `files_of`. The server then refuses the
 * rerun, and does not run it without their files.
 * @param {Spec} spec @param {string} user whose job it was @param {boolean} own
 */
async function keepInputs({ policy }, user, own) {
  delete policy?.hold;
  delete policy?.begin_at;
  if (!policy?.after) return;
  const owners = await Promise.all(policy.after.map(async id =>
    (await get(id.startsWith('g') ? `groups/${id}` : `jobs/${id}`)).user));
  const wanted = (/** @type {string} */ id) =>
    !policy.takes?.some(take => take === 'none' || take === `${id}:none`);
  policy.after = policy.after.filter((id, place) => owners[place] === user && wanted(id));
  if (!own) policy.files_of = [...policy.files_of ?? [], ...policy.after];
}

/** @param {'job' | 'group'} kind @param {Subject} subject @param {boolean} own */
async function askToRerun(kind, { id, user }, own) {
  const key = crypto.randomUUID(); // so that a second try after an outage makes no second job
  /** @type {Spec} */
  const spec = await get(`${kind}s/${id}/spec`);
  confirmThen({
    title: `Rerun ${kind} ${id}?`, yes: `Rerun the ${kind}`,
    text: `This submits a new ${kind} with the same script, files and request.`
      + rerunNotes(spec, user, own),
  }, async () => {
    if (spec.secrets?.length)
      throw new Error(`it needs secrets that only your shell can give (${spec.secrets.join(', ')}); `
        + `set them there, and run \`berth rerun ${id}\``);
    if (spec.policy?.interactive)
      throw new Error('that job was interactive; open another with `berth shell`');
    await keepInputs(spec, user, own);
    /** @type {import('./types.js').Receipt} */
    const receipt = await post('jobs', spec, { 'Idempotency-Key': key });
    location.hash = receipt.group && kind === 'group' ? `#/groups/${receipt.group}`
      : `#/jobs/${receipt.ids[0]}`;
  });
}

/** @param {'job' | 'group'} kind @param {Subject} subject @param {boolean} own */
function rerunButton(kind, subject, own) {
  const button = actionButton('Rerun', () => askToRerun(kind, subject, own));
  button.dataset.key = 'rerun';
  return button;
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
    (own || !subject.private) && !subject.purged_at && rerunButton(kind, subject, own));
}
