// A run's timeline, beside the evidence for its outcome.
import {h} from '../dom.js';
import {card, choices, gatePill, more, output, pill, sign, toneOf} from '../parts.js';
import {here, link} from '../route.js';
import {clock, compact, date, dollars, duration, t} from '../words.js';
import {lastGate, roundName} from './changes.js';

export async function overview(run, {detail = 'plain', moments}, ask) {
  const timeline = await ask('timeline', {detail, moments});
  const skipped = timeline.total - timeline.items.length;
  return {content: h('.columns',
    card([t('timeline'), choices('segments', t('timeline'), detail, ['plain', 'everything'].map(view => [view, t(`timeline.${view}`), here({detail: view})]))],
      more(timeline, 'moments', 'earlier'),
      h('ol.timeline', timeline.items.map((event, i) => moment(run, event, `${detail}${skipped + i}`, detail === 'everything')))),
    run.verdict && h('.stack', findings(run.verdict), evidence(run), usage(run), boundary(run.boundary)))};
}

const interventions = ['asked', 'answered', 'messaged', 'resumed', 'rechecked', 'edited', 'undone', 'noted', 'refused', 'retried'];
// In the plain view, the heading of these says enough.
const selfEvident = ['dispatched', 'baseline', 'gated', 'turn_started', 'corrected', 'answered'];

function moment(run, event, key, everything) {
  const {kind, gate, outcome, usage} = event;
  const tone = gate || outcome ? toneOf(gate?.state ?? outcome) : event.failed ? 'broken' : interventions.includes(kind) ? 'ask' : 'idle';
  const isProgress = kind === 'progress';
  return h('li', {'data-key': key, 'data-kind': kind},
    h('time.dim', {title: date(event.time)}, clock(event.time)), sign(tone),
    h('',
      h('.line',
        isProgress ? h('span', event.text) : h('b', t(`event.${event.failed ? 'turn_failed' : kind}`, {turn: event.round + 1, round: event.round})),
        gate && [gatePill(gate), h('span.dim', duration(gate.seconds))],
        outcome && pill(outcome),
        event.worker && h('span.dim', event.worker),
        usage && h('span.dim', `${t('task.in_out', {input: compact(usage.input_tokens), output: compact(usage.output_tokens)})} · ${dollars(usage.cost_usd)}`),
        kind === 'gated' && h('a', {href: link(`task/${run.task}`, {run: run.latest ? null : run.run, tab: 'changes', round: event.round})}, t('timeline.diff')),
        everything && h('code.kind.dim', kind)),
      !isProgress && (everything || !selfEvident.includes(kind)) && event.text && h('p.dim', event.text),
      event.paths && paths(event.paths),
      event.screen && output(event.screen),
      gate?.output ? h('details', h('summary.dim', t('gate.output')), output(gate.output)) : null));
}

const paths = list => h('ul.paths', list.map(path => h('li', h('code', path))));

function findings({violations, violations_count: total, notes, screen}) {
  return [
    screen && h('section.card', {'data-key': 'screen', 'data-tone': 'ask'}, h('h2', t('task.screen')), output(screen)),
    total > 0 && h('section.card', {'data-key': 'violations', 'data-tone': 'bad'}, h('h2', t('task.violations')), paths(violations),
      total > violations.length && h('p.dim', t('and_more', {n: total - violations.length}))),
    notes?.length > 0 && h('section.card', {'data-key': 'notes', 'data-tone': 'ask'}, h('h2', t('task.notes')), h('ul.notes', notes.map(note => h('li', note)))),
  ];
}

// evidence lists what farm saw for itself, which is all that a pass rests on.
function evidence(run) {
  const {verdict, worker} = run;
  const check = (tone, phrase, ...detail) => h('li', sign(tone), h('', phrase, detail));
  const {baseline, command} = verdict.gate;
  const gate = lastGate(run);
  const holdout = verdict.holdout;
  const isHoldoutGreen = holdout?.exit_code === 0 && !holdout.output;
  return card(t('evidence'), h('ul.checks',
    worker !== 'plan' && check({red: 'good', empty: 'good', green: 'ask'}[baseline] ?? 'off', t(`evidence.before_${baseline}`)),
    check(gate ? toneOf(gate.state) : 'idle', gate ? t(`evidence.gate_${gate.state}`, {code: gate.exit_code}) : t('evidence.no_gate'), command && output(command)),
    gate && run.machine && check('off', t('evidence.remote', {machine: run.machine})),
    holdout && check(isHoldoutGreen ? 'good' : 'bad', t(isHoldoutGreen ? 'evidence.holdout_green' : 'evidence.holdout_red'), holdout.output ? output(holdout.output) : null),
    verdict.tree !== '' && [
      verdict.violations_count ? check('bad', t('evidence.outside', {n: verdict.violations_count}))
        : verdict.outcome !== 'out_of_bounds' && check(verdict.changed_count ? 'good' : 'off', t(verdict.changed_count ? 'evidence.inside' : 'evidence.no_change', {n: verdict.changed_count})),
      check('off', t('evidence.tree'), ' ', h('code', {title: verdict.tree}, verdict.tree.slice(0, 12))),
    ]));
}

function usage({rounds}) {
  const cells = (tag, ...values) => h('tr', values.map(value => h(tag, value)));
  return rounds.some(round => round.usage) && card(t('usage'), h('table.usage',
    cells('th', '', t('usage.input'), t('usage.output'), t('task.cost')),
    rounds.map(({usage}, i) => cells('td', roundName(i), compact(usage?.input_tokens), compact(usage?.output_tokens), dollars(usage?.cost_usd)))));
}

function boundary({allow, deny}) {
  const side = (label, list) => list?.length > 0 && [h('h3.dim', t(label)), paths(list)];
  return Boolean(allow?.length || deny?.length) && card(t('boundary'), side('boundary.allow', allow), side('boundary.deny', deny));
}
