// CSV as the CLI's --csv writes it, escaped so that a spreadsheet takes no text for a formula.
import { getAll } from './api.js';
import { download } from './dom.js';
import { amount } from './format.js';
import { actionButton } from './parts.js';

const MOST_ROWS = 100_000;
const BYTE_ORDER_MARK = '\ufeff'; // without it Excel does not read UTF-8

/** @param {unknown} value */
function field(value) {
  if (value == null) return '';
  if (typeof value === 'number' || typeof value === 'boolean') return String(value);
  const line = [value].flat().join(' ').replace(/\p{Cc}/gu, ' ');
  const text = /^\s*[=+\-@]/.test(line) ? `'${line}` : line; // or it would run as a formula
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** @param {string[]} keys @param {Record<string, unknown>[]} rows */
export const csv = (keys, rows) => [keys, ...rows.map(row => keys.map(key => row[key]))]
  .map(values => `${values.map(field).join(',')}\r\n`).join('');

/** @param {string} name @param {string[]} keys @param {Record<string, unknown>[]} rows */
export const saveCsv = (name, keys, rows) =>
  download(`berth-${name}.csv`, [BYTE_ORDER_MARK, csv(keys, rows)]);

/**
 * @param {string} name
 * @param {string[]} keys
 * @param {() => Promise<Record<string, unknown>[]>} load
 */
export const csvButton = (name, keys, load) =>
  actionButton('CSV', async () => saveCsv(name, keys, await load()));

/**
 * All pages of a list. `command` is the CLI command to suggest if the list is too long.
 * @param {string} path @param {import('./api.js').Query} query @param {string} command
 */
export async function allRows(path, query, command) {
  const rows = await getAll(path, query, MOST_ROWS);
  if (rows) return rows;
  throw new Error(`that is more than ${amount(MOST_ROWS)} rows; \`${command}\` exports any number`);
}
