// The lab's history. The filters are kept in the page's URL.
import { get, withQuery } from './api.js';
import { allRows, csvButton } from './csv.js';
import { h, show } from './dom.js';
import { SECOND } from './format.js';
import { FINISHED, UNFINISHED, jobTable } from './job-parts.js';
import { NEVER, keepFresh } from './live.js';
import { dateField, empty, loading, pager } from './parts.js';

/** @typedef {import('./types.js').Visit} Visit */
/** @typedef {Record<string, string>} Filters */

const HERE = '#/jobs', PAGE = 50, TYPING_PAUSE = SECOND / 4;
const FILTERS = ['text', 'state', 'user', 'cluster', 'project', 'since', 'until', 'tag', 'gpu',
  'origin'];
const SHOWN = ['name', 'state', 'user', 'project', 'cluster', 'gpus', 'submitted', 'time', 'hours'];
const EXPORTED = ['id', 'group', 'name', 'user', 'project', 'tags', 'state', 'cluster',
  'scheduler_id', 'gpus', 'gpu_model', 'exit_code', 'reason', 'submitted_at', 'started_at',
  'ended_at', 'gpu_hours', 'cost', 'cost_unit', 'origin', 'task', 'command'];

/** @type {Record<string, string>} */
const STATE_SETS = { [UNFINISHED.join()]: 'not ended', 'failed,timeout,lost': 'ended badly' };

/**
 * A menu's options. The `chosen` value, which comes from the URL, is always among them.
 * @param {string[]} values @param {string} chosen
 */
const options = (values, chosen) => [...new Set(['', ...values, chosen])].map(value =>
  h('option', { value, selected: value === chosen, 'data-key': value },
    value ? Object.hasOwn(STATE_SETS, value) ? STATE_SETS[value] : value : 'any'));

/** @param {Filters} filters @param {AbortSignal} signal */
function filterFields(filters, signal) {
  /** @param {string} name @param {string[]} values */
  const select = (name, values) => h('select', { name }, options(values, filters[name]));
  /** @param {string} name @param {import('./dom.js').Attributes} more */
  const input = (name, more) => h('input', { name, value: filters[name], ...more });
  /** @param {string} name @param {string} path of a list of named things */
  function selectFrom(name, path) {
    const element = select(name, []);
    keepFresh(element, signal, async pass => {
      /** @type {{name: string}[]} */
      const named = await get(path, {}, pass);
      show(element, options(named.map(each => each.name), filters[name]));
      return NEVER;
    });
    return element;
  }
  /** @param {string} name */
  const ifUsed = name => filters[name] && input(name, {});

  return Object.entries({
    Search: input('text', { type: 'search', placeholder: 'Id, name, user, command…' }),
    State: select('state', [...Object.keys(STATE_SETS), ...UNFINISHED, ...FINISHED]),
    Cluster: selectFrom('cluster', 'clusters'),
    User: selectFrom('user', 'users'),
    Project: input('project', { placeholder: 'any' }),
    From: dateField('since', filters.since),
    To: dateField('until', filters.until),
    Tag: ifUsed('tag'),
    GPU: ifUsed('gpu'),
    Origin: ifUsed('origin'),
  }).map(([label, field]) => field && h('label', label, field));
}

/** @param {Visit} visit */
function jobList({ query, signal }) {
  const filters = Object.fromEntries(FILTERS.map(name => [name, query.get(name) ?? '']));
  const body = loading();
  let before = query.get('before'), typing = 0;

  const nothing = () => before || Object.values(filters).some(Boolean)
    ? [empty('No job matches'), h('nav.pager', h('a.button', { href: HERE }, 'Clear the filters'))]
    : empty('No jobs yet', 'Send the first with `berth submit train.sh`.');

  const refresh = keepFresh(body, signal, async pass => {
    /** @type {import('./types.js').Job[]} */
    const found = await get('jobs', { ...filters, fold: 1, before, limit: PAGE + 1 }, pass);
    const jobs = found.slice(0, PAGE);
    show(body, ...jobs.length === 0 ? [nothing()] : [
      jobTable(SHOWN, jobs),
      pager(jobs, found.length > PAGE, !before, id => withQuery(HERE, { ...filters, before: id })),
    ]);
    return 5 * SECOND;
  });

  function apply() {
    if (signal.aborted) return;
    for (const [name, value] of new FormData(form)) filters[name] = String(value).trim();
    before = null;
    history.replaceState(null, '', withQuery(HERE, filters));
    refresh();
  }

  const form = /** @type {HTMLFormElement} */ (h('form.filters', {
    role: 'search',
    oninput: () => { clearTimeout(typing); typing = setTimeout(apply, TYPING_PAUSE); },
    onchange: () => form.dispatchEvent(new Event('input')),
    onsubmit: () => false,
  }, filterFields(filters, signal), csvButton('jobs', EXPORTED,
    () => allRows('jobs', filters, 'berth history --csv'))));
  return h('section.card', form, body);
}

/** @param {Visit} visit */
export const jobsPage = visit => [h('div.heading', h('h1', 'Jobs')), jobList(visit)];
