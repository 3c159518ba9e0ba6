// The frame of the page: which view is shown, and when it is read again.
import {h, patch} from './dom.js';
import {choices, nothing, select, tick} from './parts.js';
import {link, read, route} from './route.js';
import {remember, setting} from './settings.js';
import {language, speak, t} from './words.js';
import {board} from './views/board.js';
import {forum} from './views/forum.js';
import {task} from './views/task.js';
import {workers} from './views/workers.js';

// A view takes the route, and returns {title, content}. It may add drawn(), which runs once
// the content is on the page, and log, the id of a run whose log it follows.
const views = {board, task, workers, forum};

document.documentElement.dataset.theme = setting('theme') ?? 'system';
const site = await read('api/site');
await speak([setting('language'), ...navigator.languages.map(tag => tag.split('-')[0]), 'en'].find(code => code in site.languages));

const header = h('header.top');
const main = h('main', {tabindex: -1});
document.body.replaceChildren(header, main);

let page = {};
let connection = {state: 'connecting'};

function drawHeader() {
  const setTheme = theme => remember('theme', document.documentElement.dataset.theme = theme);
  const setLanguage = async code => {
    remember('language', code);
    await speak(code);
    refresh();
  };
  patch(header, h('', h('.bar',
    h('a.brand', {href: link('')}, h('img', {src: 'icon.svg', alt: ''}), h('b', 'farm'), h('span.dim', site.project)),
    choices('views', t('views'), route().view.replace('task', 'board'), ['board', 'workers', 'forum'].map(view => [view, t(`view.${view}`), link(view)])),
    h('span.connection', {role: 'status', 'data-connection': connection.state}, t(`connection.${connection.state}`)),
    select('language', t('language'), language, Object.entries(site.languages), setLanguage),
    select('theme', t('theme'), document.documentElement.dataset.theme, ['system', 'light', 'dark'].map(theme => [theme, t(`theme.${theme}`)]), setTheme)),
  connection.state === 'lost' && h('p.alarm', {role: 'alert'}, connection.error ?? t('connection.advice'))));
}

async function draw() {
  const address = location.hash;
  const now = route();
  let next;
  try {
    next = Object.hasOwn(views, now.view) ? await views[now.view](now) : {content: nothing(t('unknown_page'))};
  } catch (failure) {
    if (connection.state === 'lost' && page.address === address) return; // What was last known stays.
    next = {content: h('.card', {role: 'alert'}, nothing(failure.error ?? String(failure), failure.hint && h('p.dim', failure.hint)))};
  }
  if (address !== location.hash) return;
  const moved = page.path !== undefined && page.path !== now.path;
  page = {...next, address, path: now.path};
  document.title = [page.title, site.project, 'farm'].filter(Boolean).join(' · ');
  drawHeader();
  patch(main, h('', h('', {'data-key': `/${now.path}`}, page.content)));
  if (moved) {
    scrollTo(0, 0);
    main.focus({preventScroll: true});
  }
  page.drawn?.();
}

let drawing = false;
let stale = false;

// refresh draws one page at a time, however fast changes come.
async function refresh() {
  stale = true;
  if (drawing) return;
  drawing = true;
  try {
    while (stale) {
      stale = false;
      await draw();
      await new Promise(requestAnimationFrame);
    }
  } finally {
    drawing = false;
  }
}

let events;

// A browser opens only six connections to a server, so a hidden tab gives up its own.
function listen() {
  events?.close();
  if (document.hidden) return;
  const become = (state, error) => {
    connection = {state, error};
    drawHeader();
  };
  events = new EventSource('api/events');
  events.onmessage = ({data}) => {
    const changes = JSON.parse(data);
    if (connection.state !== 'live') become('live');
    if (changes.records || changes.logs[page.log]) refresh();
  };
  events.addEventListener('failure', ({data}) => become('lost', JSON.parse(data).error));
  events.onerror = () => become('lost', connection.error);
}

// Tab reaches everything; these keys are short cuts.
function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches('input, select')) {
    if (event.key === 'Escape') main.focus({preventScroll: true});
    return;
  }
  const step = {j: 1, k: -1}[event.key];
  const items = [...main.querySelectorAll('[data-item]')];
  const target = event.key === '/' ? main.querySelector('[type=search]') : step && items[Math.max(items.indexOf(document.activeElement) + step, 0)];
  if (target) {
    event.preventDefault();
    target.focus();
  }
}

addEventListener('hashchange', refresh);
addEventListener('keydown', onKey);
addEventListener('resize', () => page.drawn?.());
document.addEventListener('visibilitychange', listen);
setInterval(tick, 1000);
refresh();
listen();
