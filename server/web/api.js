// Calls to the server. Paths are relative, so a proxy may serve the dashboard under a prefix.
import { MINUTE, setClock } from './format.js';

export const LONG_POLL_S = 25, LARGEST_PAGE = 1000;

/** @typedef {Record<string, string | number | null | undefined>} Query */

/** The server refused the call. The message says what to do. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** The server did not answer. The call may or may not have taken effect, and may be repeated. */
export class Outage extends Error {}

/** Gets an event for the outcome of every call: 'answer', 'outage' or 'signed-out'. */
export const connection = new EventTarget();

/**
 * Adds the query to the path. Empty values are left out.
 * @param {string} path @param {Query} query
 */
export function withQuery(path, query) {
  const pairs = Object.entries(query).filter(([, value]) => value != null && value !== '');
  const text = new URLSearchParams(pairs.map(([key, value]) => [key, String(value)])).toString();
  return text ? `${path}?${text}` : path;
}

/**
 * A call has a time limit, since a connection that a sleeping laptop lost never fails by itself.
 * @param {string} path @param {RequestInit} request
 */
async function exchange(path, request) {
  const limit = new AbortController(), abort = () => limit.abort();
  const timer = setTimeout(abort, MINUTE);
  request.signal?.addEventListener('abort', abort);
  try {
    if (request.signal?.aborted) return null;
    const reply = await fetch(`v1/${path}`, { ...request, signal: limit.signal });
    return { status: reply.status, headers: reply.headers, body: await reply.arrayBuffer() };
  } catch {
    return null;
  } finally {
    clearTimeout(timer);
    request.signal?.removeEventListener('abort', abort);
  }
}

/** @param {ArrayBuffer} body */
const parse = body => body.byteLength ? JSON.parse(new TextDecoder().decode(body)) : null;

/** @param {string} path @param {RequestInit} request */
async function call(path, request) {
  const reply = await exchange(path, request);
  if (request.signal?.aborted) throw request.signal.reason;
  if (!reply || reply.status > 500) {
    connection.dispatchEvent(new Event('outage'));
    throw new Outage('the server does not answer; try again');
  }
  setClock(Date.parse(reply.headers.get('Date') ?? ''));
  connection.dispatchEvent(new Event(reply.status === 401 ? 'signed-out' : 'answer'));
  if (reply.status < 400) return reply;
  const ours = reply.headers.get('Content-Type') === 'application/json';
  throw new Refusal(reply.status, ours ? parse(reply.body).message : `error ${reply.status}`);
}

/** @param {string} path @param {Query} [query] @param {AbortSignal} [signal] */
export const get = async (path, query = {}, signal) =>
  parse((await call(withQuery(path, query), { signal })).body);

/**
 * Returns null at the end of the data, as when a finished job's log has no more bytes.
 * @param {string} path @param {Query} query @param {AbortSignal} [signal]
 */
export async function getBytes(path, query, signal) {
  const reply = await call(withQuery(path, query), { signal });
  return reply.status === 204 ? null : new Uint8Array(reply.body);
}

/** @param {string} path @param {object} [body] @param {Record<string, string>} [headers] */
export const post = async (path, body = {}, headers = {}) =>
  parse((await call(path, { method: 'POST', body: JSON.stringify(body), headers })).body);

/**
 * Every row of a list that is paged by id, or null if there are more than `most`.
 * @param {string} path @param {Query} query @param {number} most
 */
export async function getAll(path, query, most) {
  /** @type {{id: number}[]} */
  const rows = [];
  while (rows.length <= most) {
    const page = await get(path, { ...query, before: rows.at(-1)?.id, limit: LARGEST_PAGE });
    rows.push(...page);
    if (page.length < LARGEST_PAGE) break;
  }
  return rows.length <= most ? rows : null;
}
