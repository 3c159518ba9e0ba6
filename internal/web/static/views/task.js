// A task's page, or a plan's: its heading, and one of its tabs.
import {h} from '../dom.js';
import {card, choices, command, elapsed, nothing, pill, prose, since} from '../parts.js';
import {link, read} from '../route.js';
import {compact, dollars, t} from '../words.js';
import {changes} from './changes.js';
import {log} from './log.js';
import {overview} from './overview.js';
import {graph} from './plan.js';

// A tab is like a view. It takes the run, the address's parameters, and ask(), which reads more of that run.
const taskTabs = {overview, changes, brief, report, log};
const planTabs = {graph, overview, changes, log};

export async function task({name, params}) {
  const path = `api/tasks/${encodeURIComponent(name)}`;
  const run = await read(path, {run: params.run});
  const tabs = run.worker === 'plan' ? planTabs : taskTabs;
  const chosen = Object.hasOwn(tabs, params.tab) ? params.tab : Object.keys(tabs)[0];
  const tab = await tabs[chosen](run, params, (what, query) => read(`${path}/${what}`, {...query, run: run.run}));
  return {...tab, title: run.task, content: [
    heading(run),
    choices('tabs', run.task, chosen, Object.keys(tabs).map(tab => [tab, t(`tab.${tab}`), link(`task/${name}`, {run: params.run, tab})])),
    h('', {'data-key': chosen}, tab.content),
  ]};
}

function heading(run) {
  const fact = (label, value) => value && h('', h('dt', t(label)), h('dd', value));
  const usage = run.verdict?.usage;
  const unknown = run.state !== 'running' && t('unknown'); // It may yet be told.
  return h('header.heading',
    h('.line',
      h('h1', run.task), pill(run.state),
      run.unlanded && h('span.tag', {'data-tone': 'ask'}, t('task.unlanded')),
      run.tags?.map(tag => h('span.tag', tag)),
      h('span.runs',
        run.previous && h('a', {href: link(`task/${run.task}`, {run: run.previous})}, t('task.previous')),
        !run.latest && h('a', {href: link(`task/${run.task}`)}, t('task.latest')))),
    run.goal && h('p.lead', run.goal),
    run.reason !== '' && h('p.dim', run.verdict?.reason ?? run.reason),
    run.latest && run.next !== '' && h('p', command(run.next)),
    h('dl.figures',
      fact('task.plan', run.plan && h('a', {href: link(`task/${run.plan}`, {focus: run.task})}, run.plan)),
      fact('task.worker', run.worker !== 'plan' && run.worker),
      fact('task.machine', run.machine),
      fact('task.pane', run.pane !== '' && `${run.mux} ${run.pane}`),
      fact('task.began', since(run.began)),
      fact('task.time', elapsed(run)),
      fact('task.tokens', usage ? t('task.in_out', {input: compact(usage.input_tokens), output: compact(usage.output_tokens)}) : unknown),
      fact('task.cost', run.cost_usd === null ? unknown : dollars(run.cost_usd))));
}

async function brief(run, params, ask) {
  const texts = await ask('texts');
  return {content: h('.stack',
    card(h('span.dim', t('task.frozen_brief')), prose(texts.brief)),
    texts.corrections.map((text, i) => h('details.card', h('summary', t('round.correction', {n: i + 1})), prose(text))))};
}

async function report(run, params, ask) {
  const texts = await ask('texts');
  return {content: texts.report ? card(h('span.dim', t('task.own_words')), prose(texts.report)) : h('.card', nothing(t('task.no_report')))};
}
