// A forum's rooms and threads, as this machine last synced them.
import {h} from '../dom.js';
import {choices, command, more, nothing, prose, select, since} from '../parts.js';
import {adjust, here, link, read} from '../route.js';
import {t} from '../words.js';

export async function forum({params}) {
  const page = await read('api/forum', params);
  const title = t('view.forum');
  if (!page.forums.length) {
    return {title, content: h('.card', nothing(t('forum.none'), command('farm forum join --help')))};
  }
  const cli = `farm forum${page.forums.length > 1 ? ` --forum ${page.alias}` : ''}`;
  const rooms = [['', t('forum.all_rooms')], ...page.rooms.map(({name}) => [name, `# ${name}`])];
  // The thread is pinned, or a post in another would take its place.
  const drawn = () => page.thread && !params.thread && adjust({thread: page.thread.id});
  return {title, drawn, content: h('.stack',
    h('.toolbar', h('h1', title),
      page.forums.length > 1 && select('forum', title, page.alias, page.forums.map(alias => [alias, alias]), forum => location.assign(link('forum', {forum}))),
      choices('segments', t('forum.rooms'), params.room ?? '', rooms.map(([room, label]) => [room, label, here({room, thread: null, messages: null})]))),
    page.thread ? h('.forum',
      h('nav.card.threads', {'aria-label': t('forum.threads')}, page.threads.items.map(thread => summary(thread, page.thread)), more(page.threads, 'threads')),
      conversation(page, params.as ?? 'timeline', cli)) : h('.card', nothing(t('forum.empty'))),
    h('p.line.dim', t('forum.as_synced'), command(`${cli} sync`)))};
}

const tones = {decision: 'good', result: 'good', blocker: 'bad', question: 'ask', proposal: 'busy'};

const kindTag = kind => h('span.tag', {'data-tone': tones[kind]}, t(`kind.${kind}`));

const closedTag = thread => thread.closed && h('span.tag', t('forum.closed'));

function summary(thread, shown) {
  return h('a', {href: here({thread: thread.id, messages: null}), 'data-key': thread.id, 'data-item': true, 'aria-current': thread.id === shown.id && 'true'},
    h('b', thread.title),
    h('span.line.dim', kindTag(thread.kind), closedTag(thread), h('span', `# ${thread.room}`), h('span', t('forum.messages', {n: thread.count})), since(thread.updated)));
}

function conversation({thread, messages}, as, cli) {
  const byID = new Map(messages.items.map(message => [message.id, message]));
  const placed = as === 'tree' ? asTree(messages.items, thread.id) : messages.items.map(message => [message, 0]);
  return h('section.card.conversation', {'data-key': thread.id},
    h('h2', h('span', thread.title), closedTag(thread), choices('segments', t('forum.as'), as, ['timeline', 'tree'].map(way => [way, t(`forum.${way}`), here({as: way})]))),
    more(messages, 'messages', 'earlier'),
    placed.map(([message, depth]) => post(message, depth, byID.get(message.reply_to))),
    h('p', command(`${cli} post --kind reply --thread ${thread.id}`)));
}

// asTree returns [message, depth] with each reply below what it answers. Only an
// earlier message can be a parent, as anybody can write a record that answers itself.
function asTree(messages, firstID) {
  const replies = new Map();
  const top = [];
  for (const message of messages) {
    (replies.get(message.reply_to) ?? replies.get(firstID) ?? top).push(message);
    replies.set(message.id, []);
  }
  const placed = [];
  for (const stack = top.map(message => [message, 0]).reverse(); stack.length;) {
    const [message, depth] = stack.pop();
    placed.push([message, depth]);
    stack.push(...replies.get(message.id).map(reply => [reply, depth + 1]).reverse());
  }
  return placed;
}

function post(message, depth, parent) {
  return h('article.post', {'data-key': message.id, 'data-depth': depth, style: `--depth: ${Math.min(depth, 6)};`},
    h('span.avatar', {'aria-hidden': 'true'}, message.author[0]),
    h('',
      h('.line', h('b', message.author), message.kind !== 'reply' && kindTag(message.kind),
        message.unsent && h('span.tag', {'data-tone': 'ask'}, t('forum.unsent')),
        parent && h('span.dim', t('forum.answers', {name: parent.author})),
        message.to && h('span.dim', t('forum.to', {names: message.to.join(', ')})),
        h('span.dim', since(message.time))),
      message.title && message.id !== message.thread && h('b', message.title),
      prose(message.body)));
}
