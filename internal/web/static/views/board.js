// The board: what needs a person, what runs, and what has finished.
import {h} from '../dom.js';
import {command, elapsed, more, nothing, pill, select, since} from '../parts.js';
import {adjust, link, read} from '../route.js';
import {count, dollars, t} from '../words.js';

const sections = ['needs_you', 'running', 'finished'];

export async function board({params}) {
  const data = await read('api/board', params);
  const title = t('view.board');
  const heading = h('h1.unseen', title);
  if (!Object.keys(data.counts).length) {
    return {title, content: [heading, h('.card', nothing(t('board.empty'), command('farm dispatch --help')))]};
  }
  const shown = sections.filter(name => data.sections[name].total);
  return {title, content: [
    heading, tiles(data), filters(data, params),
    shown.length ? shown.map(name => section(name, data.sections[name])) : h('.card', nothing(t('board.no_match'))),
  ]};
}

function tiles({counts, states, day, ever}) {
  const tile = (tone, label, figure, detail) => h('.tile', {'data-tone': tone}, h('span.dim', label), h('b', figure), h('small.dim', detail));
  const cost = ({usd, priced, unpriced}) => priced || !unpriced ? dollars(usd) : '–';
  return h('.tiles',
    tile(counts.needs_you && 'ask', t('board.needs_you'), count(counts.needs_you ?? 0), t('board.approvals', {n: states.needs_approval ?? 0})),
    tile(counts.running && 'busy', t('board.running'), count(counts.running ?? 0), t('board.day_runs', {n: day.priced + day.unpriced})),
    tile(states.passed && 'good', t('state.passed'), count(states.passed ?? 0), t('board.of_tasks', {n: Object.values(counts).reduce((a, b) => a + b)})),
    tile(null, t('board.day_cost'), cost(day), [t('board.all_cost', {cost: cost(ever)}), ever.unpriced > 0 && ` · ${t('board.unpriced', {n: ever.unpriced})}`]));
}

function filters({states, workers}, params) {
  const filter = (name, counts, label) => {
    const values = [...new Set([...Object.keys(counts), params[name]])].filter(Boolean).sort();
    const options = values.map(value => [value, `${label(value)} (${count(counts[value] ?? 0)})`]);
    return select(name, t(`board.${name}`), params[name], [['', t(`board.any_${name}`)], ...options], value => adjust({[name]: value}));
  };
  return h('.toolbar', {role: 'search'},
    h('input', {type: 'search', value: params.q ?? '', placeholder: t('board.search'), 'aria-label': t('board.search'), oninput: event => adjust({q: event.target.value})}),
    filter('state', states, state => t(`state.${state}`)),
    filter('worker', workers, worker => worker));
}

function section(name, part) {
  return h('section.section', {'data-key': name, 'data-section': name},
    h('h2', t(`board.${name}`), h('span.count', count(part.total))),
    h('ul.card.rows', part.items.map(entry => row(entry, name === 'needs_you'))),
    more(part, name));
}

function row(entry, needsYou) {
  const isHeld = !entry.run && entry.plan;
  const href = isHeld ? link(`task/${entry.plan}`, {focus: entry.task}) : link(`task/${entry.task}`);
  return h('li.row', {'data-key': entry.run || `${entry.plan}/${entry.task}`, 'data-task': entry.task},
    pill(entry.state),
    h('.what',
      h('.line',
        h('a.name', {href, 'data-item': true}, entry.task),
        entry.plan && h('a.tag', {href: link(`task/${entry.plan}`)}, entry.plan),
        entry.machine && h('span.tag', {title: t('task.machine')}, `@ ${entry.machine}`),
        entry.unlanded && h('span.tag', {'data-tone': 'ask'}, t('task.unlanded')),
        entry.state === 'passed' && entry.notes && h('span.tag', {'data-tone': 'ask'}, t('board.notes', {n: entry.notes})),
        h('span.goal.dim', entry.goal)),
      entry.state !== 'passed' && entry.reason !== '' && h('.reason', entry.reason),
      needsYou && entry.next !== '' && command(entry.next)),
    h('.facts.dim',
      h('span.worker', {title: entry.worker}, entry.worker),
      h('span', entry.round > 0 && t('board.corrections', {n: entry.round})),
      h('span', entry.run !== '' && elapsed(entry)),
      h('span', entry.run !== '' && dollars(entry.cost_usd)),
      h('span', entry.state !== 'running' && since(entry.last_activity))));
}
