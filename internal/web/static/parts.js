// The pieces that several views use.
import {h} from './dom.js';
import {here} from './route.js';
import {ago, date, duration, t} from './words.js';

const tones = {
  good: ['passed', 'green'],
  bad: ['failed', 'red', 'empty', 'timed_out'],
  ask: ['needs_approval', 'blocked', 'out_of_bounds', 'unchanged', 'conflict', 'refused'],
  broken: ['worker_error', 'interrupted', 'paused'],
  busy: ['running', 'merging'],
};

// toneOf picks a state's colour and sign, as the CLI's colours go by exit status.
export const toneOf = state => Object.keys(tones).find(tone => tones[tone].includes(state)) ?? (state === 'waiting' ? 'idle' : 'off');

export const sign = tone => h('span.sign', {'data-tone': tone, 'aria-hidden': 'true'});

export const pill = (state, label = t(`state.${state}`)) => h('span.pill', {'data-tone': toneOf(state), 'data-state': state}, sign(toneOf(state)), label);

export const gatePill = gate => pill(gate.state, t(`gate.${gate.state}`, {code: gate.exit_code}));

// command shows what to type. The page itself changes nothing.
export function command(line) {
  const [typed, remark] = line.split('  # ');
  const copy = async ({currentTarget: button}) => {
    getSelection().selectAllChildren(button.previousSibling); // for Ctrl-C, should the browser refuse
    await navigator.clipboard.writeText(typed);
    button.textContent = t('copied');
    setTimeout(() => button.textContent = t('copy'), 1500);
  };
  return h('span.command', {title: remark}, h('code', typed), h('button', {onclick: copy, 'aria-label': `${t('copy')}: ${typed}`}, t('copy')));
}

export const since = time => new Date(time) > 0 && h('time', {datetime: time, title: date(time), 'data-ago': true}, ago(time));

// elapsed goes on counting while the run does.
export function elapsed({seconds, state}) {
  return h('span', {'data-began': state === 'running' && Date.now() - seconds * 1000}, duration(seconds));
}

export function tick() {
  for (const time of document.querySelectorAll('[data-ago]')) time.firstChild.data = ago(time.dateTime);
  for (const span of document.querySelectorAll('[data-began]')) span.firstChild.data = duration((Date.now() - span.dataset.began) / 1000);
}

// choices is a row of links, of which one is the present. Each option is [value, label, address].
export function choices(style, label, chosen, options) {
  return h(`nav.${style}`, {'aria-label': label}, options.map(([value, text, href]) =>
    h('a', {href, 'data-choice': value, 'aria-current': value === chosen && 'true'}, text)));
}

// select has options of [value, label].
export function select(name, label, chosen, options, choose) {
  return h('select', {name, 'aria-label': label, onchange: event => choose(event.target.value)},
    options.map(([value, text]) => h('option', {value, selected: value === (chosen ?? '')}, text)));
}

// more links to a longer part of a list, whose length the address has under name.
export function more(part, name, phrase = 'more') {
  const rest = part.total - part.items.length;
  return rest > 0 && h('a.more', {href: here({[name]: part.items.length + 100}), 'data-key': 'more'}, t(phrase, {n: rest}));
}

// pager steps through a log or a diff. end is the place that stands for the last page.
export function pager({at, step, size}, caption, end) {
  const to = (name, place, enabled) => h('a.button', {href: enabled && here({at: place}), 'data-page': name, 'aria-disabled': !enabled && 'true'}, t(`page.${name}`));
  return h('nav.pager', {'aria-label': t('page.label')},
    to('first', 0, at > 0), to('earlier', Math.max(at - step, 0), at > 0), h('span.dim', caption),
    to('later', at + step, at + step < size), to('last', end, at + step < size));
}

export const card = (title, ...content) => h('section.card', h('h2', title), content);

export const output = text => h('pre.output', {tabindex: 0}, text.trimEnd());

export const nothing = (text, ...rest) => h('.nothing', h('p', text), rest);

// prose shows Markdown with its headings and code set off, and all else as it was written.
export function prose(text) {
  if (text.length > 100_000) return h('.prose', text); // It could make enough elements to stall the tab.
  return h('.prose', text.trim().split(/(^#{1,6} .*\n*|^```.*\n[^]*?^```.*\n*|`[^`\n]+`)/m).map((part, i) => {
    if (i % 2 === 0) return part;
    if (part.startsWith('#')) return h('h3', part.replace(/^#+ /, '').trim());
    return part.startsWith('```') ? h('pre.output', part.trimEnd().replace(/^```\w*\n|\n?```$/g, '')) : h('code', part.slice(1, -1));
  }));
}
