// Cancelling and rerunning, which are the same for a job and a group.
import { get, post } from './api.js';
import { h } from './dom.js';
import { amount, counted } from './format.js';
import { UNFINISHED } from './job-parts.js';
import { actionButton, confirmThen } from './parts.js';

/** @typedef {{id: number | string, user: string, state: string, private: boolean,
 *     purged_at: ?string, cancelled: boolean}} Subject */
/** @typedef {import('./types.js').Compared} Compared */
/** @typedef {import('./types.js').Session} Session */
/** @typedef {import('./types.js').Spec} Spec */

/** @param {'job' | 'group'} kind @param {Subject} subject @param {() => void} refresh */
const askToCancel = (kind, { id }, refresh) => confirmThen({
  title: `Cancel ${kind} ${id}?`, yes: `Cancel the ${kind}`,
  text: kind === 'job' ? 'If it is running, it is stopped. Its log and files are kept.'
    : 'Every task that has not ended is stopped. Logs and files are kept.',
}, () => post(`${kind}s/${id}/cancel`).then(refresh));

/**
 * @param {{user: string, state: string, cancelled: boolean}} subject @param {Session} session
 */
export const mayCancel = ({ user, state, cancelled }, session) => !session.read_only
  && UNFINISHED.includes(state) && !cancelled && (user === session.user || session.admin);

/**
 * Tasks that run are cancelled last, or the others would start in their place.
 * @param {Compared[]} tasks @param {() => void} refresh
 */
export const askToCancelTasks = (tasks, refresh) => confirmThen({
  title: `Cancel ${counted(tasks.length, 'task')}?`, yes: `Cancel ${counted(tasks.length, 'task')}`,
  text: 'Their logs and files are kept. The other tasks go on.',
}, async () => {
  for (const state of UNFINISHED)
    for (const task of tasks.filter(each => each.state === state))
      await post(`jobs/${task.id}/cancel`);
  refresh();
});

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
 * rerun, and does not run it without their files. A singleton's
 * earlier jobs are not in its spec.
 * @param {Spec} spec @param {string} user whose job it was @param {boolean} own
 * @param {number | string} jobId of the old job, or of one of its tasks
 */
async function keepInputs({ policy }, user, own, jobId) {
  delete policy?.hold;
  delete policy?.begin_at;
  if (policy?.singleton) policy.files_of = (await get(`jobs/${jobId}`)).files_of;
  if (!policy?.after) return;
  const owners = await Promise.all(policy.after.map(async id =>
    (await get(id.startsWith('g') ? `groups/${id}` : `jobs/${id}`)).user));
  const wanted = (/** @type {string} */ id) =>
    !policy.takes?.some(take => take === 'none' || take === `${id}:none`);
  policy.after = policy.after.filter((id, place) => owners[place] === user && wanted(id));
  if (!own) policy.files_of = [...policy.files_of ?? [], ...policy.after];
}

/**
 * Throws if the page cannot repeat the job, or only some of a group's tasks.
 * @param {Spec} spec @param {number | string} id @param {boolean} isPart
 */
function checkRerun({ secrets, policy, tasks }, id, isPart) {
  if (secrets?.length)
    throw new Error(`it needs secrets that only your shell can give (${secrets.join(', ')}); `
      + `set them there, and run \`berth rerun ${id}\``);
  if (policy?.interactive)
    throw new Error('that job was interactive; open another with `berth shell`');
  if (tasks?.chain && isPart)
    throw new Error("its tasks go on from each other's files, so one alone would start from "
      + `nothing; use \`berth continue ${id}\`, or rerun the whole group`);
}

/**
 * @param {'job' | 'group'} kind @param {Subject} subject @param {boolean} own
 * @param {Compared[]} tasks of a group, those to run again
 * @param {?() => void} stay is called if the page should not go to the new jobs
 */
async function askToRerun(kind, { id, user }, own, tasks, stay) {
  const key = crypto.randomUUID(); // so that a second try after an outage makes no second job
  const what = kind === 'job' ? 'the job' : counted(tasks.length, 'task');
  /** @type {Spec} */
  const sent = await get(`${kind}s/${id}/spec`);
  confirmThen({
    title: `Rerun ${kind === 'job' ? 'job' : `${what} of`} ${id}?`, yes: `Rerun ${what}`,
    text: `This submits a new ${kind} with the same script, files and request.`
      + rerunNotes(sent, user, own),
  }, async () => {
    const spec = structuredClone(sent); // a second try starts from the same spec
    checkRerun(spec, id, kind === 'job' || Boolean(stay));
    await keepInputs(spec, user, own, tasks.at(0)?.id ?? id);
    if (stay) spec.tasks = { ...spec.tasks, only: tasks.map(task => task.place).join() };
    /** @type {import('./types.js').Receipt} */
    const receipt = await post(`jobs?rerun_of=${id}`, spec, { 'Idempotency-Key': key });
    if (stay && own) stay();
    else location.hash = `#/${kind}s/${kind === 'group' ? receipt.group : receipt.ids[0]}`;
  });
}

/**
 * The buttons that this session may use.
 * @param {'job' | 'group'} kind
 * @param {Subject} subject
 * @param {Session} session
 * @param {() => void} refresh
 * @param {Compared[]} [tasks] of a group
 */
export function actions(kind, subject, session, refresh, tasks = []) {
  const own = subject.user === session.user, failed = tasks.filter(task => task.needs_rerun);
  const mayRerun = !session.read_only && (own || !subject.private) && !subject.purged_at;
  return h('div.tools',
    mayCancel(subject, session) && h('button.danger',
      { 'data-key': 'cancel', onclick: () => askToCancel(kind, subject, refresh) }, 'Cancel'),
    mayRerun && failed.length > 0 && failed.length < tasks.length
      && actionButton(`Rerun ${amount(failed.length)} that did not succeed`,
        () => askToRerun(kind, subject, own, failed, refresh)),
    mayRerun && actionButton(kind === 'job' ? 'Rerun' : `Rerun all ${amount(tasks.length)}`,
      () => askToRerun(kind, subject, own, tasks, null)));
}
