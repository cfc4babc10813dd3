// Small parts that every page is made of.
import { h, show } from './dom.js';
import { age, amount, dateAndTime } from './format.js';

/** @typedef {import('./dom.js').Child} Child */

/**
 * Text in backticks, as in the server's messages, is shown as a command.
 * @param {string} text
 */
export const prose = text =>
  text.split(/`([^`]+)`/).map((part, index) => index % 2 ? h('code', part) : part);

/** @param {string} text */
export const sentence = text =>
  prose(text.charAt(0).toUpperCase() + text.slice(1) + (/[.?!]$/.test(text) ? '' : '.'));

/** @param {unknown} error */
export const problem = error => h('p.notice', { 'data-tone': 'bad', role: 'alert' },
  sentence(error instanceof Error ? error.message : String(error)));

/** @param {string} title @param {string} [advice] */
export const empty = (title, advice) =>
  h('div.empty', h('strong', title), advice && h('p', prose(advice)));

export const loading = () => h('div', h('p.loading', 'Loading…'));

/** @param {string} title @param {Child} tools @param {Child[]} body */
export const card = (title, tools, ...body) =>
  h('section.card', { 'data-key': title, 'aria-label': title },
    h('header', h('h2', title), h('div.tools', tools)), ...body);

/** @param {string} label @param {Child} value @param {Child} note */
export const tile = (label, value, note) =>
  h('div.tile', h('span', label), h('strong', value), h('small', note));

/** @param {string} tone @param {string} text */
export const badge = (tone, text) => h('span.badge', { 'data-tone': tone }, text);

/** @param {string} time */
export const ago = time => h('time', { datetime: time, title: dateAndTime(time) }, age(time));

/**
 * A field for a date. If the URL has a time, or an age such as 7d, it is a field for text.
 * @param {string} name @param {string} value
 */
export const dateField = (name, value) => /** @type {HTMLInputElement} */ (
  h('input', { name, value, type: /^(\d{4}-\d\d-\d\d)?$/.test(value) ? 'date' : 'text' }));

/** @typedef {{tone: string, size: number, label: string}} Share */

/**
 * A bar with a segment for each share. If the shares sum to less than `total`, the rest is empty.
 * @param {Share[]} shares @param {number} total
 */
export function meter(shares, total) {
  const shown = shares.filter(share => share.size > 0);
  const label = shown.map(share => `${amount(share.size)} ${share.label}`).join(', ') || 'none';
  return h('div.meter', { role: 'img', 'aria-label': label, title: label }, shown.map(share =>
    h('span', { 'data-tone': share.tone, style: `width: ${100 * share.size / (total || 1)}%` })));
}

/** @param {{tone?: string, label: string}[]} keys */
export const legend = keys =>
  h('div.legend', keys.map(key => h('span', { 'data-tone': key.tone }, key.label)));

/**
 * Rows without a value are left out.
 * @param {[string, Child][]} rows
 */
export const facts = rows => h('dl.facts', rows.filter(([, value]) => value).map(
  ([label, value]) => h('div', { 'data-key': label }, h('dt', label), h('dd', value))));

/**
 * A `kind` is one or more classes: "number", "wide" for a column that takes the spare room, "minor"
 * for a column that a phone leaves out, "extra" for a column that a narrow window leaves out too.
 * @template Row
 * @typedef {{title: Child, kind?: string, cell: (row: Row) => Child}} Column
 */

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {(row: Row) => unknown} key
 */
export const table = (columns, rows, key) => h('div.table', h('table',
  h('thead', h('tr', columns.map(column =>
    h('th', { scope: 'col', class: column.kind }, column.title)))),
  h('tbody', rows.map(row => h('tr', { 'data-key': String(key(row)) }, columns.map(column =>
    h('td', { class: column.kind }, column.cell(row))))))));

/**
 * Links between the pages of a list that is paged by id.
 * @param {{id: number}[]} rows
 * @param {boolean} more
 * @param {boolean} first
 * @param {(before: ?number) => string} address
 */
export const pager = (rows, more, first, address) => (more || !first) && h('nav.pager',
  { 'aria-label': 'More rows' },
  !first && h('a.button', { href: address(null), 'data-key': 'newest' }, 'Newest'),
  more && h('a.button', { href: address(rows[rows.length - 1].id), 'data-key': 'older' }, 'Older'));

/** @param {string} title @param {Child[]} body */
function openDialog(title, ...body) {
  const dialog = /** @type {HTMLDialogElement} */ (
    h('dialog', { 'aria-label': title }, h('h2', title), ...body));
  dialog.addEventListener('close', () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** @param {string} title @param {Child} body */
export function inform(title, body) {
  const dialog = openDialog(title, body,
    h('footer', h('button', { onclick: () => dialog.close() }, 'Close')));
}

/** @param {unknown} error */
export const tell = error => inform('That did not work', problem(error));

/**
 * A button that takes no second click while it works.
 * @param {string} label @param {() => Promise<void>} act @param {(error: unknown) => void} failed
 */
export function actionButton(label, act, failed = tell) {
  /** @this {HTMLElement} */
  function onclick() {
    if (this.ariaBusy) return;
    this.ariaBusy = 'true';
    act().catch(failed).finally(() => { this.ariaBusy = null; });
  }
  return h('button', { type: 'button', 'data-key': label, onclick }, label);
}

/**
 * Asks for confirmation, and then acts. After a failure the dialog stays, for another try.
 * @param {{title: string, text: string, yes: string}} question @param {() => Promise<void>} act
 */
export function confirmThen({ title, text, yes }, act) {
  const outcome = h('div');
  const go = actionButton(yes, () => act().then(() => dialog.close()),
    error => show(outcome, problem(error)));
  go.classList.add('primary');
  const dialog = openDialog(title, h('p', prose(text)), outcome,
    h('footer', h('button', { onclick: () => dialog.close() }, 'Go back'), go));
}
