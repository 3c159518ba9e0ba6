// Views describe the page with h(), and patch() makes it so. Strings only ever become text nodes.

// h('a.row', {href}, child, …) makes an element. Attributes and children that are false or null are left out.
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  const isSVG = tag === 'svg' || tag === 'path';
  const element = isSVG ? document.createElementNS('http://www.w3.org/2000/svg', tag) : document.createElement(tag || 'div');
  if (classes.length) element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (isShown(value)) setAttribute(element, name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (isShown(child)) element.append(child);
  }
  return element;
}

const isShown = value => value !== false && value !== null && value !== undefined;

const handlers = ['onclick', 'oninput', 'onchange'];

function setAttribute(element, name, value) {
  if (handlers.includes(name)) element[name] = value;
  else if (name === 'style') element.style.cssText = value; // The content policy refuses the attribute.
  else element.setAttribute(name, value === true ? '' : value);
}

// patch changes only what differs, so that a live update keeps focus, selection, scrolling and open folds.
export function patch(shown, wanted) {
  const keyOf = node => node.dataset?.key;
  const keyed = new Map([...shown.childNodes].filter(keyOf).map(node => [keyOf(node), node]));
  const wantedKeys = new Set([...wanted.childNodes].map(keyOf));
  for (const [key, node] of keyed) {
    if (!wantedKeys.has(key)) node.remove();
  }
  const unkeyed = [...shown.childNodes].filter(node => !keyOf(node));
  const nodes = [...wanted.childNodes].map(node => {
    const old = keyOf(node) ? keyed.get(keyOf(node)) : unkeyed.shift();
    keyed.delete(keyOf(node));
    if (old?.nodeName === node.nodeName) return update(old, node);
    old?.remove();
    return node;
  });
  unkeyed.forEach(node => node.remove());
  let next = shown.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else shown.insertBefore(node, next);
  }
}

function update(old, node) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== node.data) old.data = node.data;
    return old;
  }
  for (const name of old.getAttributeNames()) {
    if (!node.hasAttribute(name) && name !== 'open') old.removeAttribute(name);
  }
  for (const {name, value} of node.attributes) {
    if (old.getAttribute(name) !== value && name !== 'open') setAttribute(old, name, value);
  }
  for (const name of handlers) old[name] = node[name];
  const value = node.value;
  patch(old, node);
  const isTypedIn = old.type === 'search' && old === document.activeElement;
  if (old.matches('input, select') && !isTypedIn) old.value = value;
  return old;
}
