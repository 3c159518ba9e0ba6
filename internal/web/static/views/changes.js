// The gate's output and the diff, of a whole run or of one round.
import {h} from '../dom.js';
import {card, choices, command, gatePill, nothing, output, pager, sign, toneOf} from '../parts.js';
import {here} from '../route.js';
import {duration, t} from '../words.js';

export const roundName = n => n ? t('round.correction', {n}) : t('round.first');

// lastGate is the gate that the verdict rests on. A merge or a landing may have run one since the last round's.
export function lastGate({verdict, rounds}) {
  const {exit_code: code = null, output} = verdict?.gate ?? {};
  const own = rounds.findLast(round => round.gate)?.gate;
  if (code === null) return null;
  return own?.exit_code === code ? own : {state: code ? 'red' : 'green', exit_code: code, output};
}

let shownAddress;

export async function changes(run, {round = '', at}, ask) {
  const diff = await ask('diff', {round, at});
  const gate = round ? run.rounds[round]?.gate : lastGate(run);
  const options = run.rounds.map(({gate}, i) => [String(i), [sign(gate ? toneOf(gate.state) : 'idle'), roundName(i)], here({round: i, at: null, file: null})]);
  const caption = t('diff.lines', {from: diff.at + 1, to: Math.min(diff.at + diff.step, diff.size), n: diff.size});
  const pages = (diff.size > diff.step || diff.at > 0) && pager(diff, caption, Math.floor(Math.max(diff.size - 1, 0) / diff.step) * diff.step);
  return {drawn: showPlace, content: h('.stack',
    h('.toolbar',
      run.worker !== 'plan' && choices('segments', t('round.label'), round, [['', t('round.all'), here({round: null, at: null, file: null})], ...options]),
      run.latest && command(`farm diff ${run.task}${round && ` --round ${Number(round)}`}`)),
    gate && card([t('event.gated'), gatePill(gate), gate.seconds > 0 && h('span.dim', duration(gate.seconds))], output(gate.output || t('gate.silent'))),
    run.state === 'running' && h('p.dim', t('diff.so_far')),
    diff.ignored?.length > 0 && h('p.dim', t('diff.ignored', {paths: diff.ignored.join(', ')})),
    diff.size ? [files(diff), pages, h('.card.diff', {'data-key': `diff${round}/${diff.at}`}, diff.lines.map(line)), pages && pages.cloneNode(true)]
      : h('.card', nothing(t('diff.empty'))))};
}

// showPlace scrolls to the file or the page that was asked for, once.
function showPlace() {
  if (shownAddress === location.hash) return;
  shownAddress = location.hash;
  const params = new URLSearchParams(location.hash);
  if (params.has('file')) document.getElementById(`file-${params.get('file')}`)?.scrollIntoView();
  else if (params.has('at')) document.querySelector('.pager')?.scrollIntoView({block: 'nearest'});
}

const counts = file => h('span.counts', h('span', {'data-tone': 'good'}, `+${file.added}`), h('span', {'data-tone': 'bad'}, `−${file.removed}`));

function files({files, step}) {
  return files.total > 1 && h('details.card.files', {open: files.total <= 12},
    h('summary', t('diff.files', {n: files.total})),
    files.items.map(file => h('a', {href: here({at: file.at - file.at % step, file: file.at}), 'data-item': true}, h('code', file.path), counts(file))),
    files.total > files.items.length && h('p.dim', t('and_more', {n: files.total - files.items.length})));
}

function line({kind, text = '', file, old, new: now}) {
  if (file) return h('h3.file', {id: `file-${file.at}`}, h('code', file.path), counts(file));
  // The style sheet draws the numbers and signs, so that they are not copied with the code.
  return h(`.${kind}`, {'data-old': old ?? '', 'data-new': now ?? ''}, h({added: 'ins', removed: 'del'}[kind] ?? 'span', text));
}
