// The files that came back with a job.
import { LARGEST_PAGE, LONG_POLL_S, get, post } from './api.js';
import { h, show } from './dom.js';
import { downloadFile, downloadFiles, planZip } from './downloads.js';
import { amount, bytes, counted } from './format.js';
import { NEVER, keepFresh } from './live.js';
import { actionButton, card, empty, loading, prose, sentence, table } from './parts.js';

/** @typedef {import('./types.js').Fetch} Fetch */
/** @typedef {import('./types.js').ReturnedFile} ReturnedFile */

/** @param {string} id @param {Fetch} fetch @param {ReturnedFile} file */
function fileCell(id, fetch, file) {
  if (file.too_large)
    return h('div', { style: 'white-space: normal' }, file.path,
      h('small', 'Too large for a browser'));
  const button = actionButton(file.path, () => downloadFile(id, fetch.id, file));
  button.classList.add('link');
  return button;
}

/**
 * @param {string} id @param {Fetch} fetch @param {ReturnedFile[]} files
 * @param {import('./types.js').ZipPlan} zip
 */
function drawFiles(id, fetch, files, zip) {
  const { left_out: leftOut, files: count, credentials } = fetch.result;
  return [
    files.length === 0 ? empty('No files came back', 'Small new files come back by themselves.')
      : h('div.scroll', table([
        { title: 'File', kind: 'wide', cell: file => fileCell(id, fetch, file) },
        { title: 'Size', kind: 'number', cell: file => bytes(file.size) },
      ], files, file => file.number)),
    files.length === LARGEST_PAGE && count > LARGEST_PAGE
      && h('p.note', `These are the first ${counted(files.length, 'file')} of ${amount(count)}.`),
    files.length > 0 && h('p.note', zip.refusal ? sentence(zip.refusal)
      : prose(`\`berth get ${id}\` puts them into your folder.`)),
    credentials.paths && h('p.note', `With credentials: ${credentials.paths.join(', ')}. `,
      prose(`Only the job's owner gets these, with \`berth get ${id}\`.`)),
    leftOut.length > 0 && fetch.folder_state === 'there' && h('p.note',
      `Still on the cluster: ${leftOut.join(', ')}. `,
      prose(`\`berth get ${id} --fetch NAME\` brings one.`)),
  ];
}

/** @param {string} id of a job that has run and ended @param {AbortSignal} signal */
export function filesCard(id, signal) {
  const body = loading(), tools = h('div');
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
    if (seen.result.problem) {
      show(body, empty('The files are not to be had', seen.result.problem));
      return NEVER;
    }
    const [files, zip] =
      await Promise.all([get(`fetches/${seen.id}/files`, {}, pass), planZip([Number(id)])]);
    show(body, drawFiles(id, seen, files, zip));
    show(tools, !zip.refusal
      && actionButton('Download all', () => downloadFiles([Number(id)], `berth-${id}`)));
    return NEVER;
  });
  return card('Files', tools, body);
}
