// The files that came back with a job.
import { LONG_POLL_S, get, getBytes, post } from './api.js';
import { download, h, show } from './dom.js';
import { bytes, counted } from './format.js';
import { NEVER, keepFresh } from './live.js';
import { actionButton, card, empty, loading, prose, table } from './parts.js';

/** @typedef {import('./types.js').Fetch} Fetch */
/** @typedef {import('./types.js').ReturnedFile} ReturnedFile */

/** @param {Fetch} fetch @param {ReturnedFile} file */
function fileButton(fetch, file) {
  const button = actionButton(file.path, async () => download(file.path.replace(/.*\//, ''),
    [await getBytes(`fetches/${fetch.id}/file`, { number: file.number }) ?? '']));
  button.classList.add('link');
  return button;
}

/** @param {string} id @param {Fetch} fetch @param {ReturnedFile[]} files */
function drawFiles(id, fetch, files) {
  const { left_out: leftOut, files: count, credentials } = fetch.result;
  return [
    files.length === 0 ? empty('No files came back', 'Small new files come back by themselves.')
      : h('div.scroll', table([
        { title: 'File', kind: 'wide', cell: file => fileButton(fetch, file) },
        { title: 'Size', kind: 'number', cell: file => bytes(file.size) },
      ], files, file => file.number)),
    files.length > 0
      && h('p.note', prose(`\`berth get ${id}\` downloads ${counted(count, 'file')} at once.`)),
    credentials.paths && h('p.note', `With credentials: ${credentials.paths.join(', ')}. `,
      prose(`Only the job's owner gets these, with \`berth get ${id}\`.`)),
    leftOut.length > 0 && fetch.folder_state === 'there' && h('p.note',
      `Still on the cluster: ${leftOut.join(', ')}. `,
      prose(`\`berth get ${id} --fetch NAME\` brings one.`)),
  ];
}

/** @param {string} id of a job that has run and ended @param {AbortSignal} signal */
export function filesCard(id, signal) {
  const body = loading();
  /** @type {?Fetch} */
  let fetch = null;

  keepFresh(body, signal, async pass => {
    const seen = fetch = /** @type {Fetch} */ (await (fetch
      ? get(`fetches/${fetch.id}`, { wait: LONG_POLL_S, archive: 0 }, pass)
      : post(`jobs/${id}/fetches?archive=0`)));
    if (!seen.done) {
      show(body, empty(`Waiting for ${seen.cluster}`, seen.stale ? 'Its agent is offline.' : ''));
      return 0;
    }
    if (seen.result.problem) show(body, empty('The files are not to be had', seen.result.problem));
    else show(body, drawFiles(id, seen, await get(`fetches/${seen.id}/files`, {}, pass)));
    return NEVER;
  });
  return card('Files', null, body);
}
