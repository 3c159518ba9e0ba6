// A plan's graph. Stages go down the page and wrap, so that hundreds of tasks keep their names at a size that can be read.
import {h, patch} from '../dom.js';
import {command, pill, sign, toneOf} from '../parts.js';
import {here, link} from '../route.js';
import {count, t} from '../words.js';
import {arrange, edgesOf, idOf} from './layout.js';

let scrolledTo;

export async function graph(run, params, ask) {
  const nodes = await ask('graph');
  const byName = new Map(nodes.map(node => [node.task, node]));
  for (const node of nodes) node.needs = node.needs?.map(name => byName.get(name)) ?? [];
  const {groups, edges} = arrange(nodes);
  const chosen = byName.get(params.focus);
  const dependents = nodes.filter(node => node.needs.includes(chosen));
  const related = new Set([chosen, ...chosen?.needs ?? [], ...dependents]);
  const isDimmed = node => chosen ? !related.has(node) : Boolean(params.state) && node.state !== params.state;

  const chip = node => h('a.node', {
    id: idOf(node), href: here({focus: node === chosen ? null : node.task}), title: `${t(`state.${node.state}`)}: ${node.goal}`, 'aria-label': `${node.task}: ${t(`state.${node.state}`)}`,
    'data-tone': toneOf(node.state), 'data-dimmed': isDimmed(node), 'aria-current': node === chosen && 'true', 'data-item': true,
  }, sign(toneOf(node.state)), h('span', node.task));
  const box = group => group.nodes.length === 1 ? chip(group.nodes[0]) :
    h('.group', {id: group.id, style: `--letters: ${Math.max(...group.nodes.map(node => node.task.length))}; --tasks: ${group.nodes.length};`}, group.nodes.map(chip));
  const stages = [...Map.groupBy(groups, group => group.stage).values()];

  const drawn = () => {
    drawEdges(chosen ? edgesOf(chosen, dependents) : edges, Boolean(chosen));
    if (chosen && chosen.task !== scrolledTo) document.getElementById(idOf(chosen)).scrollIntoView({block: 'nearest'});
    scrolledTo = chosen?.task;
  };
  return {drawn, content: h('.stack',
    summary(nodes, params.state),
    h('.card.graph', h('svg.edges', {'aria-hidden': 'true'}),
      stages.map((stage, i) => h('section.stage', h('h2.dim', t('plan.stage', {n: i + 1})), h('.nodes', stage.map(box))))),
    chosen ? details(chosen, dependents) : h('p.dim', t('plan.hint'), groups.length < nodes.length && ` ${t('plan.boxes')}`))};
}

// drawEdges measures, as it is the browser that has wrapped the stages.
function drawEdges(edges, areChosen) {
  const svg = document.querySelector('.edges');
  const frame = svg.getBoundingClientRect();
  const point = (id, side) => {
    const box = document.getElementById(id).getBoundingClientRect();
    return [box.left + box.width / 2 - frame.left, box[side] - frame.top];
  };
  const boxes = areChosen ? [] : [...document.querySelectorAll('.nodes > *')].map(box => box.getBoundingClientRect());
  const bend = ([x1, y1], [x2, y2]) => `C${x1} ${(y1 + y2) / 2} ${x2} ${(y1 + y2) / 2} ${x2} ${y2}`;
  patch(svg, h('svg', edges.map(({from, to, isPartial}) => {
    const [start, [x, y]] = [point(from, 'bottom'), point(to, 'top')];
    const stops = [start, ...detour(start, [x, y], boxes, frame), [x, y - 5]];
    const d = `M${start}${stops.slice(1).map((stop, i) => bend(stops[i], stop)).join('')}V${y}m-4 -5l4 5l4 -5`;
    return h('path', {d, 'data-chosen': areChosen, 'data-partial': isPartial});
  })));
}

// detour leads an edge around the stages that it passes over: behind a task, it would seem to start there.
function detour([x1, y1], [x2, y2], boxes, frame) {
  const passed = boxes.filter(box => box.top - frame.top > y1 && box.bottom - frame.top < y2);
  if (!passed.length) return [];
  const [left, top] = ['left', 'top'].map(side => Math.min(...passed.map(box => box[side])) - frame[side]);
  const [right, bottom] = [Math.max(...passed.map(box => box.right)) - frame.left, Math.max(...passed.map(box => box.bottom)) - frame.top];
  const x = x1 + x2 < left + right ? left - 10 : right + 10;
  return [[x, top], [x, bottom]];
}

function summary(nodes, chosenState) {
  const order = ['good', 'busy', 'ask', 'bad', 'broken', 'off', 'idle'];
  const states = [...Map.groupBy(nodes, node => node.state)].sort(([a], [b]) => order.indexOf(toneOf(a)) - order.indexOf(toneOf(b)));
  return h('.summary',
    h('.meter', states.map(([state, members]) => h('span', {'data-tone': toneOf(state), style: `flex: ${members.length};`}))),
    h('.line', states.map(([state, members]) =>
      h('a', {href: here({state: state === chosenState ? null : state, focus: null}), 'aria-current': state === chosenState && 'true'},
        pill(state, `${t(`state.${state}`)} ${count(members.length)}`)))));
}

function details(node, dependents) {
  const names = (label, nodes) => nodes.length > 0 && h('p.line', h('span.dim', t(label)),
    nodes.slice(0, 8).map(other => h('a.tag', {href: here({focus: other.task}), 'data-tone': toneOf(other.state)}, other.task)),
    nodes.length > 8 && h('span.dim', t('and_more', {n: nodes.length - 8})));
  return h('aside.card.chosen',
    h('.line', h('b', node.task), pill(node.state), h('span.dim', node.goal),
      h('span.runs', node.run && h('a', {href: link(`task/${node.task}`, {run: node.run})}, t('plan.open')), h('a', {href: here({focus: null})}, t('plan.close')))),
    node.reason && h('p', node.reason),
    names('plan.needs', node.needs), names('plan.needed_by', dependents),
    node.next && h('p', command(node.next)));
}
