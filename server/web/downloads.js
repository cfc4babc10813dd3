// Saves the files that came back with jobs.
import { Outage, Refusal, post } from './api.js';
import { download, h } from './dom.js';
import { SECOND } from './format.js';
import { inform, prose } from './parts.js';

/** @typedef {import('./types.js').ZipPlan} ZipPlan */

const LONGEST_NAME = 200; // bytes; file systems take 255, and a browser adds to a name

/**
 * Unlike the calls of api.js this has no time limit, since the server sends nothing while it
 * gathers the files; and its reply need not fit in memory.
 * @param {string} name @param {string} path @param {RequestInit} [request]
 */
async function save(name, path, request) {
  const broken = () => { throw new Outage('the download broke off; try again'); };
  const reply = await fetch(`v1/${path}`, request).catch(broken);
  if (!reply.ok) throw new Refusal(reply.status, (await reply.json().catch(broken)).message);
  download(name, [await reply.blob().catch(broken)]);
}

/**
 * A browser saves no folders, so the name has the job and the folders: "berth-12--eval--a.json". A
 * name that would be too long has the file's number in place of its start.
 * @param {string} id @param {import('./types.js').ReturnedFile} file
 */
function nameOf(id, file) {
  const name = new TextEncoder().encode(file.path.replaceAll('/', '--'));
  const kept = new TextDecoder().decode(name.slice(-LONGEST_NAME)).replace(/^\uFFFD+/, '');
  return `berth-${id}--${name.length > LONGEST_NAME ? `${file.number}--` : ''}${kept}`;
}

/**
 * @param {string} id of the job @param {number} fetchId
 * @param {import('./types.js').ReturnedFile} file
 */
export const downloadFile = (id, fetchId, file) =>
  save(nameOf(id, file), `fetches/${fetchId}/file?number=${file.number}`);

/**
 * What a zip of these jobs' files would have now.
 * @param {number[]} ids
 * @returns {Promise<ZipPlan>}
 */
export const planZip = ids => post('jobs/zip/plan', { jobs: ids.map(String) });

/**
 * Saves NAME.zip, with the returned files of each job in a folder, as `berth get` lays out a group.
 * It waits for files that are on their way. Jobs that have no files to give are named in a dialog,
 * and in the zip. It throws if there can be no zip.
 * @param {number[]} ids at most 10,000 @param {string} name
 */
export async function downloadFiles(ids, name) {
  let plan = await planZip(ids);
  for (const id of plan.to_ask) await post(`jobs/${id}/fetches?archive=0`);
  if (plan.to_ask.length > 0) plan = await planZip(ids);
  while (plan.awaited > 0) {
    await new Promise(resolve => setTimeout(resolve, SECOND));
    plan = await planZip(ids);
  }
  if (plan.refusal) throw new Error(plan.refusal);
  await save(`${name}.zip`, 'jobs/zip',
    { method: 'POST', body: JSON.stringify({ jobs: ids.map(String) }) });
  if (plan.absent.length > 0)
    inform('The download lacks some jobs', plan.absent.map(line => h('p', prose(line))));
}
