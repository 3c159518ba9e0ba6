// All that a view shows follows from the address, so every state has a link and the back button works.

export function route() {
  const [path, ...search] = location.hash.replace(/^#\/?/, '').split('?');
  const [view, name] = path.split('/');
  return {view: view || 'board', name, path, params: Object.fromEntries(new URLSearchParams(search.join('?')))};
}

function search(params) {
  const given = Object.entries(params).filter(([, value]) => (value ?? '') !== '');
  return given.length ? `?${new URLSearchParams(given)}` : '';
}

export const link = (path, params = {}) => `#/${path}${search(params)}`;

// here is the present address with some parameters changed. null removes one.
export const here = changes => link(route().path, {...route().params, ...changes});

// adjust changes parameters without a step in the history.
export const adjust = changes => location.replace(here(changes));

// read asks the server. It throws the server's {error, hint}.
export async function read(path, params = {}) {
  const response = await fetch(path + search(params));
  if (response.ok) return response.json();
  throw response.headers.get('Content-Type') === 'application/json' ? await response.json() : {error: await response.text()};
}
