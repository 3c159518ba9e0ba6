// One page of a run's log. The last page follows the log as it grows.
import {h} from '../dom.js';
import {nothing, pager} from '../parts.js';
import {adjust} from '../route.js';
import {t} from '../words.js';

export async function log(run, {at}, ask) {
  const page = await ask('log', {at});
  const isLast = page.at + page.step >= page.size;
  const box = document.querySelector('.log');
  const key = `log${at ?? ''}`;
  // A reader who has scrolled up is left there.
  let follow = isLast && (box?.dataset.key !== key || box.scrollHeight - box.scrollTop - box.clientHeight < 40);
  const drawn = () => {
    if (follow) document.querySelector('.log')?.scrollTo(0, 1e9);
    follow = false;
  };
  const kib = bytes => Math.ceil(bytes / 1024);
  const place = [
    h('input', {type: 'range', max: Math.max(page.size - page.step, 0), value: page.at, step: 'any', 'aria-label': t('log.place'),
      onchange: ({target}) => adjust({at: target.value === target.max ? null : Math.round(target.value)})}),
    t('log.size', {at: kib(page.at), size: kib(page.size)}),
  ];
  return {log: run.run, drawn, content: !page.size ? h('.card', nothing(t('log.empty'))) : h('.stack',
    page.size > page.step && pager(page, place, null),
    h('pre.card.log', {'data-key': key, tabindex: 0, 'aria-label': t('tab.log')},
      page.text.split(/^(── .* ──)$/m).map((part, i) => i % 2 ? h('b', part) : part)))};
}
