// The frame around the pages: signing in, the address, and the connection.
import { Refusal, connection, get, post, watchServer } from './api.js';
import { h, show } from './dom.js';
import { MINUTE, dateAndTime, now, timeZone } from './format.js';
import { causes } from './job-parts.js';
import { keepFresh } from './live.js';
import { creditsPage } from './page-credits.js';
import { groupPage } from './page-group.js';
import { jobPage } from './page-job.js';
import { jobsPage } from './page-jobs.js';
import { overviewPage } from './page-overview.js';
import { actionButton, empty, problem, prose, tell } from './parts.js';
import { showInPlace, startSavingPlace } from './scroll.js';
import { otherTheme, startTheme, switchTheme } from './theme.js';

const RENEW_EVERY = 10 * MINUTE;
const SECTIONS = { Overview: '#/', Jobs: '#/jobs', Credits: '#/credits' };
const PAGES = [
  { path: /^\/?$/, section: 'Overview', draw: overviewPage },
  { path: /^\/jobs$/, section: 'Jobs', draw: jobsPage },
  { path: /^\/jobs\/(\d+)$/, section: 'Jobs', draw: jobPage },
  { path: /^\/groups\/(g?\d+)$/, section: 'Jobs', draw: groupPage },
  { path: /^\/credits$/, section: 'Credits', draw: creditsPage },
];

const [skip, pages, zone, account, outage, main]
  = ['skip', 'pages', 'zone', 'account', 'outage', 'page']
    .map(id => /** @type {HTMLElement} */ (document.getElementById(id)));

/** @type {?import('./types.js').Session} */
let session = null;
let visit = new AbortController(), shownPath = '', answeredAt = now();

/** The address's path and query, which follow its '#'. */
function address() {
  const [path, ...query] = location.hash.slice(1).split('?');
  return { path, query: new URLSearchParams(query.join('?')) };
}

/**
 * Stops the previous page's calls, closes its dialog, and draws the frame for the page `title`.
 * @param {string} title
 */
function leavePage(title) {
  visit.abort();
  visit = new AbortController();
  document.querySelector('dialog')?.close();
  document.title = `${title} · Berth`;
  show(pages, session && Object.entries(SECTIONS).map(([label, href]) =>
    h('a', { href, 'aria-current': label === title && 'page' }, label)));
  show(zone, session && `Times in ${timeZone()}`);
  drawAccount();
}

function drawAccount() {
  const title = `Use the ${otherTheme()} theme`;
  show(account,
    session && h('span.user', session.user, session.read_only && ' (read-only)'),
    h('button.theme', { onclick: switchTheme, 'data-key': 'theme', 'aria-label': title, title }),
    session && actionButton('Sign out', () => post('session/end').then(() => drawSignIn())));
}

/** @param {unknown} [error] */
function drawSignIn(error) {
  session = null;
  leavePage('Sign in');
  main.style.cssText = '';
  main.replaceChildren(h('section.card.sign-in',
    h('h1', 'Sign in to Berth'), error ? problem(error) : null,
    h('p', 'Run this where you use Berth. It opens the dashboard, signed in as you.'),
    h('pre.source', 'berth web'),
    h('p.note', prose('For a phone or another computer, `berth web --print` gives a link. '
      + 'Add `--read-only` for a wall screen.'))));
}

const searchField = () => /** @type {?HTMLElement} */ (main.querySelector('[role=search] input'));

function drawPage() {
  if (!session) return;
  const { path, query } = address(), page = PAGES.find(each => each.path.test(path));
  const stays = path === shownPath && !searchField(); // a job list scrolls to the top

  leavePage(page?.section ?? 'Not found');
  shownPath = path;
  showInPlace(main, stays, page
    ? page.draw({ id: page.path.exec(path)?.[1] ?? '', query, session, signal: visit.signal })
    : [empty('There is no such page', 'Choose one at the top.')]);
  main.focus({ preventScroll: true });
}

const linkCode = () => /^#\/sign-in\/(.*)/.exec(location.hash)?.[1];

/** @param {unknown} error */
function unlessSignedOut(error) {
  if (error instanceof Refusal && error.status === 401) return error;
  throw error;
}

/**
 * Signs in with the code of a link. Returns the server's refusal of the code, or else null.
 * @param {string} code
 */
async function redeem(code) {
  const refusal = await post('session', { code }).then(() => null, unlessSignedOut);
  history.replaceState(null, '', SECTIONS.Overview);
  return refusal;
}

/** Asking for the session also renews it. */
async function checkSession() {
  const known = session, code = linkCode();
  const badLink = code === undefined ? null : await redeem(code);
  const answer = await get('session').catch(unlessSignedOut);

  if (answer instanceof Refusal) {
    if (badLink || !main.querySelector('.sign-in')) drawSignIn(badLink);
    return RENEW_EVERY;
  }
  if (!known) Object.assign(causes, await get('causes'));
  session = answer;
  document.documentElement.classList.toggle('wall', answer.read_only);
  if (known && known.version !== answer.version) location.reload();
  else if (code !== undefined || JSON.stringify(known) !== JSON.stringify(answer)) drawPage();
  if (badLink) tell(badLink);
  return RENEW_EVERY;
}

/**
 * The "/" key moves the focus to the search field.
 * @param {KeyboardEvent} event
 */
function onKey(event) {
  const typing = event.target instanceof Element && event.target.closest('input, select, dialog');
  if (event.key !== '/' || event.ctrlKey || event.metaKey || typing || !session) return;
  event.preventDefault();
  if (!searchField()) {
    history.pushState(null, '', SECTIONS.Jobs);
    drawPage();
  }
  searchField()?.focus();
}

startTheme();
startSavingPlace(main);
keepFresh(outage, new AbortController().signal, watchServer);
const recheck = keepFresh(outage, new AbortController().signal, checkSession);

skip.onclick = () => main.focus();
addEventListener('keydown', onKey);
addEventListener('themechange', drawAccount);
addEventListener('focus', () => main.querySelector('.sign-in') && recheck());
addEventListener('hashchange', () => linkCode() === undefined ? drawPage() : recheck());
connection.addEventListener('signed-out', () => {
  show(outage);
  if (session && linkCode() === undefined) drawSignIn(new Error('this session has ended'));
});
connection.addEventListener('answer', () => {
  const wasOut = outage.hasChildNodes();
  answeredAt = now();
  show(outage);
  if (wasOut && session) recheck(); // the server may have been upgraded
});
connection.addEventListener('outage', () => show(outage,
  `The server has not answered since ${dateAndTime(answeredAt)}. Still trying.`));
