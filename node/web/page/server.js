// The token leaves the address bar at once. Session storage keeps it for this tab and this port alone.
function takeToken() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!given) return;
  sessionStorage.setItem("token", given);
  history.replaceState(null, "", location.pathname);
}
takeToken();
addEventListener("hashchange", takeToken);

// call throws an Error with the server's fields, and its status: 0 if it did not answer.
export async function call(method, route, query, signal) {
  const headers = { Authorization: `Bearer ${encodeURIComponent(sessionStorage.getItem("token") ?? "")}` };
  let response, body;
  try {
    response = await fetch(`api/${route}?${new URLSearchParams(query)}`, { method, headers, signal });
    body = await response.json();
  } catch {
    throw Object.assign(new Error("The dashboard has stopped. Run `grove ui` again, and open the address that it prints."), { status: 0 });
  }
  if (!response.ok) throw Object.assign(new Error(), body, { status: response.status });
  return body;
}

// A Feed asks one route again and again while the page is in view, one request at a time.
export class Feed {
  value;
  error;
  #route;
  #pause;
  #changed;
  #query;
  #timer;
  #request;

  // pause gives the milliseconds to wait after an answer.
  constructor(route, pause, changed) {
    this.#route = route;
    this.#pause = pause;
    this.#changed = changed;
    document.addEventListener("visibilitychange", () => this.refresh());
  }

  // follow starts on another query, or stops if there is none.
  follow(query) {
    if (JSON.stringify(query) === JSON.stringify(this.#query)) return;
    this.#query = query;
    this.value = this.error = undefined;
    this.refresh();
  }

  async refresh() {
    clearTimeout(this.#timer);
    this.#request?.abort();
    if (!this.#query || document.hidden) return;
    const { signal } = (this.#request = new AbortController());
    const answer = await call("GET", this.#route, this.#query, signal).then((value) => ({ value }), (error) => ({ error }));
    if (signal.aborted) return;
    Object.assign(this, { error: undefined }, answer);
    this.#timer = setTimeout(() => this.refresh(), answer.error ? 2000 : this.#pause(this.value));
    this.#changed();
  }
}
