// Which tasks of a plan share a box, and which edges join the boxes.

export const idOf = node => `node-${node.task}`;

// More edges than this would hide the tasks.
const mostEdges = 40;
// Up to this many tasks of one box may each have an edge to the same place.
const few = 6;

const names = items => [...new Set(items)].sort().join(' ');

// Ways to tell which tasks belong together, from the exact to the coarse.
const groupings = [
  (node, nodes) => nodes.length <= 30 ? node.task : names(node.needs.map(idOf)),
  node => names(node.needs.map(need => need.group.nodes.length > few ? need.group.id : idOf(need))),
  node => node.stage,
];

// arrange takes tasks in an order in which they can run, and groups them as exactly as can still be read.
export function arrange(nodes) {
  for (const node of nodes) node.stage = node.needs.reduce((stage, need) => Math.max(stage, need.stage + 1), 0);
  const staged = [...Map.groupBy(nodes.toSorted((a, b) => a.stage - b.stage), node => node.stage).values()].flatMap(belowTheirNeeds);
  let groups;
  for (const keyOf of groupings) {
    groups = groupBy(staged, keyOf);
    const edges = groups.flatMap(edgesInto);
    if (edges.length <= mostEdges) return {groups, edges};
  }
  return {groups, edges: groups.slice(1).map((group, i) => ({from: groups[i].id, to: group.id, isPartial: group.nodes.length + groups[i].nodes.length > 2}))};
}

// belowTheirNeeds orders a stage so that few edges cross. A place goes from 0 at the left to 1.
function belowTheirNeeds(stage) {
  for (const node of stage) node.place = node.needs.reduce((sum, need) => sum + need.place / node.needs.length, 0);
  stage.sort((a, b) => a.place - b.place).forEach((node, i) => node.place = (i + 0.5) / stage.length);
  return stage;
}

function groupBy(nodes, keyOf) {
  const groups = new Map();
  for (const node of nodes) {
    const key = keyOf(node, nodes);
    if (!groups.has(key)) groups.set(key, {id: `group-${groups.size}`, stage: node.stage, nodes: []});
    node.group = groups.get(key);
    node.group.nodes.push(node);
  }
  for (const group of groups.values()) {
    if (group.nodes.length === 1) group.id = idOf(group.nodes[0]); // It is drawn without a box.
  }
  return [...groups.values()];
}

function edgesInto({id: to, nodes}) {
  return [...Map.groupBy(nodes.flatMap(node => node.needs), need => need.group)].flatMap(([source, needs]) => {
    const distinct = [...new Set(needs)];
    const allNeedTheSame = needs.length === distinct.length * nodes.length;
    const starts = allNeedTheSame ? ends(distinct) : [];
    return starts.length > 0 && starts.length <= few ? starts.map(from => ({from, to})) : {from: source.id, to, isPartial: true};
  });
}

// ends returns the ids that stand for some tasks: a whole group has one.
function ends(nodes) {
  return [...Map.groupBy(nodes, node => node.group)].flatMap(([group, members]) => members.length === group.nodes.length ? group.id : members.map(idOf));
}

export function edgesOf(node, dependents) {
  return [...ends(node.needs).map(from => ({from, to: idOf(node)})), ...ends(dependents).map(to => ({from: idOf(node), to}))];
}
