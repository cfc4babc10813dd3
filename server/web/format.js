// Numbers, times and requests, in words. Every time is shown in the viewer's own time zone.

export const SECOND = 1000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE, DAY = 24 * HOUR;

let skew = 0;

/** The time by the server's clock, since a wall screen's own clock is often wrong. */
export const now = () => Date.now() + skew;

/** @param {number} time the server's time from its latest reply, exact only to the second */
export function setClock(time) {
  if (Math.abs(time - now()) > 5 * SECOND) skew = time - Date.now();
}

/** The viewer's time zone, as in "Europe/Riga". */
export const timeZone = () => new Intl.DateTimeFormat().resolvedOptions().timeZone;

/**
 * The minutes by which the viewer's clocks are ahead of UTC.
 * @param {number} time
 */
export const utcOffset = time => -new Date(time).getTimezoneOffset();

/** @param {?string} time null for what has not ended */
export const timeOrNow = time => time ? Date.parse(time) : now();

/** @param {number} value */
export function amount(value) {
  const size = Math.abs(value);
  if (size > 0 && size < 0.005) return value > 0 ? '<0.01' : '>-0.01';
  const decimals = size >= 100 ? 0 : size >= 10 ? 1 : 2;
  return value.toLocaleString('en', { maximumFractionDigits: decimals });
}

/** @param {number} value @param {number} most */
const withDecimals = (value, most) => value.toLocaleString('en', {
  minimumFractionDigits: Number.isInteger(value) ? 0 : 2, maximumFractionDigits: most,
});

/**
 * Credit or money, as the CLI rounds it: "5,000", "2,500.50", and two digits of less than 0.1.
 * @param {number} value
 */
export const money = value => value !== 0 && Math.abs(value) < 0.1
  ? exactMoney(Number(value.toLocaleString('en', { maximumSignificantDigits: 2 })))
  : withDecimals(value, 2);

/**
 * Credit or money to the millionth, as the ledger has it.
 * @param {number} value
 */
export const exactMoney = value => withDecimals(value, 6);

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${amount(count)} ${noun}${count === 1 ? '' : 's'}`;

/**
 * Joins the parts, and leaves out the empty ones.
 * @param {string} separator @param {unknown[]} parts
 */
export const listed = (separator, ...parts) => parts.filter(Boolean).join(separator);

/** @param {number} size */
export function bytes(size) {
  const power = Math.min(4, Math.floor(Math.log2(size || 1) / 10));
  return `${amount(size / 1024 ** power)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

/**
 * A duration in its two largest units, as in "2h 5m".
 * @param {number} ms
 */
export function duration(ms) {
  const counts = [ms / DAY, ms % DAY / HOUR, ms % HOUR / MINUTE, ms % MINUTE / SECOND];
  const first = counts.findIndex(count => count >= 1);
  if (first < 0) return '0s';
  return counts.map((count, unit) => count >= 1 ? Math.floor(count) + 'dhms'[unit] : '')
    .slice(first, first + 2).join(' ').trim();
}

/** @param {string} time */
export const age = time => `${duration(now() - Date.parse(time)).split(' ')[0]} ago`;

/** @param {string | number} time @param {Intl.DateTimeFormatOptions} [more] */
export function date(time, more = {}) {
  const thisYear = new Date(time).getFullYear() === new Date(now()).getFullYear();
  return new Date(time).toLocaleString('en-GB', {
    day: 'numeric', month: 'short', year: thisYear ? undefined : 'numeric', ...more,
  });
}

/** @param {string | number} time */
export const dateAndTime = time => date(time, { hour: '2-digit', minute: '2-digit' });

/** @param {import('./types.js').Resources} asked */
export const resources = asked => listed(', ',
  asked.gpus && counted(asked.gpus, 'GPU')
    + (asked.gpu_models?.length ? ` (${asked.gpu_models.join(' or ')})` : '')
    + (asked.gpu_mem_gb ? ` of ${asked.gpu_mem_gb} GB` : ''),
  asked.nodes && counted(asked.nodes, 'node'),
  asked.cpus && counted(asked.cpus, 'CPU'),
  asked.mem_mib && bytes(asked.mem_mib * 2 ** 20),
  asked.time_s && duration(asked.time_s * SECOND));

/**
 * Quotes the text as one word of a POSIX shell.
 * @param {string} word
 */
export const quoted = word =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
