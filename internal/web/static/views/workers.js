// The figures of `farm stats`, as one bar chart each.
import {h} from '../dom.js';
import {card, choices, more, nothing} from '../parts.js';
import {here, read} from '../route.js';
import {compact, count, dollars, duration, percent, t} from '../words.js';

// Rates are drawn against 100%, and the others against the largest.
const charts = [
  {field: 'pass_rate', format: percent, tone: 'good', full: 1},
  {field: 'first_try_rate', format: percent, tone: 'good', full: 1},
  {field: 'cost_per_pass_usd', format: dollars, tone: 'busy'},
  {field: 'seconds_per_pass', format: duration, tone: 'busy'},
  {field: 'tokens_per_pass', format: compact, tone: 'busy'},
  {field: 'runs', format: count, tone: 'off'},
  {field: 'corrections_per_run', format: n => n.toFixed(1), tone: 'ask'},
  {field: 'out_of_bounds_rate', format: percent, tone: 'ask', full: 1},
];

export async function workers({params}) {
  const {groups, advice} = await read('api/workers', params);
  const options = (name, values) => choices('segments', t(`workers.${name}`), params[name] ?? values[0],
    values.map(value => [value, t(`workers.${name}_${value || 'ever'}`), here({[name]: value})]));
  return {title: t('view.workers'), content: h('.stack',
    h('.toolbar', h('h1', t('view.workers')), options('by', ['worker', 'tag', 'task', 'machine']), options('since', ['', '30d', '7d', '24h'])),
    advice.length > 0 && h('section.card', {'data-tone': 'ask'}, h('h2', t('workers.advice')), h('ul.notes', advice.map(line => h('li', line)))),
    groups.total ? [h('.charts', charts.map(figure => chart(figure, groups.items))), more(groups, 'groups'), h('p.dim', t('workers.method'))]
      : h('.card', nothing(t('workers.empty'))))};
}

function chart({field, format, tone, full}, groups) {
  const largest = full ?? Math.max(...groups.map(group => group[field]));
  return card(t(`figure.${field}`), h('dl.chart', {'data-tone': tone, 'data-figure': field}, groups.map(group => [
    h('dt', {title: group.name}, group.name),
    h('dd.track', {'aria-hidden': 'true'}, h('span', {style: `width: ${100 * group[field] / largest || 0}%;`})),
    h('dd', format(group[field])),
  ])));
}
