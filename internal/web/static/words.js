// Words, numbers and times in the reader's language.
import {read} from './route.js';

export let language = 'en';
let words = {};
let formats = {};

export async function speak(code) {
  words = await read(`lang/${code}.json`);
  language = document.documentElement.lang = code;
  formats = {
    plural: new Intl.PluralRules(code),
    count: new Intl.NumberFormat(code),
    compact: new Intl.NumberFormat(code, {notation: 'compact', maximumFractionDigits: 1}),
    relative: new Intl.RelativeTimeFormat(code, {style: 'narrow'}),
    clock: new Intl.DateTimeFormat(code, {timeStyle: 'medium', hourCycle: 'h23'}),
    date: new Intl.DateTimeFormat(code, {dateStyle: 'medium', timeStyle: 'medium', hourCycle: 'h23'}),
  };
}

// t returns a phrase with its {places} filled. One with {n} may have a form for each plural category.
// A state or an event that has no phrase is shown by its own name.
export function t(key, values = {}) {
  const phrase = words[key] ?? key.split('.').pop();
  const form = phrase[formats.plural.select(values.n)] ?? phrase.other ?? phrase;
  return form.replace(/\{(\w+)\}/g, (_, name) => typeof values[name] === 'number' ? count(values[name]) : values[name]);
}

const unlessUnknown = format => value => (value ?? null) === null ? '–' : format(value);

export const count = unlessUnknown(n => formats.count.format(n));
export const compact = unlessUnknown(n => formats.compact.format(n));
export const percent = rate => `${Math.round(rate * 100)}%`;
export const dollars = unlessUnknown(usd => `$${usd.toFixed(usd === 0 || usd >= 1 ? 2 : usd >= 0.01 ? 3 : 4)}`);
export const clock = time => formats.clock.format(new Date(time));
export const date = time => formats.date.format(new Date(time));

export const duration = unlessUnknown(seconds => {
  const whole = Math.round(seconds);
  if (whole < 60) return t('time.seconds', {s: seconds < 10 ? seconds.toFixed(1) : whole});
  if (whole < 3600) return t('time.minutes', {m: Math.floor(whole / 60), s: whole % 60});
  return t('time.hours', {h: Math.floor(whole / 3600), m: Math.floor(whole / 60) % 60});
});

export function ago(time) {
  const seconds = (Date.now() - new Date(time)) / 1000;
  const [unit, length] = [['day', 86400], ['hour', 3600], ['minute', 60]].find(([, length]) => seconds >= length) ?? [];
  return unit ? formats.relative.format(-Math.floor(seconds / length), unit) : t('time.now');
}
