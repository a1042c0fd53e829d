// Keeps a page up to date: asks for it again, and changes only what differs, so that focus,
// selection and scrolling stay as they are.

const PERIOD_MS = 1000;
const HIGHLIGHT_MS = 20_000;
// A page that is slow to make is asked for less often.
const REST_PER_WORK = 4;

const main = document.querySelector("main");
const indicator = document.getElementById("live");
const timeFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
let timer, request, shownHtml;
let paused = false;

/** Show the page at `address` in place of this one. Back returns. */
export function goInPlace(address) {
  history.pushState(null, "", address);
  refresh();
}

export async function refresh() {
  clearTimeout(timer);
  request?.abort();
  const { signal } = (request = new AbortController());
  const began = performance.now();
  let state = "Live";
  try {
    const response = await fetch(location.href, { signal });
    const html = await response.text();
    if (!response.headers.get("Content-Type")?.startsWith("text/html")) {
      state = response.status === 401 ? "Signed out" : "Not updating";
    } else if (html !== shownHtml) {
      show(new DOMParser().parseFromString(html, "text/html"));
      shownHtml = html;
    }
  } catch {
    if (signal.aborted) return;
    state = "No connection";
  }
  schedule(state, REST_PER_WORK * (performance.now() - began));
}

function schedule(state = "Live", restMs = 0) {
  clearTimeout(timer);
  const isLive = "live" in main.dataset;
  indicator.hidden = !isLive && state === "Live";
  indicator.textContent = indicator.dataset.state = paused ? "Paused" : state;
  if (isLive && !paused && !document.hidden) {
    timer = setTimeout(refresh, Math.min(Math.max(PERIOD_MS, restMs), 5 * PERIOD_MS));
  }
}

function show(page) {
  const wanted = page.querySelector("main");
  const readingAbove = [...main.querySelectorAll("[data-follow]")].filter(
    (log) => log.scrollTop + log.clientHeight < log.scrollHeight - 8,
  );
  document.title = page.title;
  localiseTimes(wanted);
  morph(main, wanted);
  followLogs(readingAbove);
  dispatchEvent(new Event("refreshed"));
}

function localiseTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    const date = new Date(time.dateTime);
    if (!isNaN(date)) time.textContent = timeFormat.format(date);
  }
}

function followLogs(except = []) {
  for (const log of main.querySelectorAll("[data-follow]")) {
    if (!except.includes(log)) log.scrollTop = log.scrollHeight;
  }
}

function highlight(element) {
  const ring = { boxShadow: `0 0 0 2px ${getComputedStyle(main).color}` };
  element.animate([ring, { ...ring, offset: 0.9 }, { boxShadow: "none" }], HIGHLIGHT_MS);
}

function morph(shown, wanted) {
  if (shown.isEqualNode(wanted)) return;
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    shown.data = wanted.data;
    return;
  }
  for (const name of shown.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  morphChildren(shown, wanted);
}

// Children are matched by id or data-key, and otherwise in order among those of their tag.
function morphChildren(shown, wanted) {
  const keyOf = (node) => `${node.nodeName} ${node.id || (node.dataset?.key ?? "")}`;
  const spare = Map.groupBy([...shown.childNodes].reverse(), keyOf);
  const pairs = [...wanted.childNodes].map((node) => [spare.get(keyOf(node))?.pop(), node]);
  for (const unmatched of spare.values()) unmatched.forEach((node) => node.remove());
  const focused = document.activeElement;
  let cursor = shown.firstChild;
  for (const [old, node] of pairs) {
    if (old) morph(old, node);
    if (old && old === cursor) cursor = cursor.nextSibling;
    else shown.insertBefore(old ?? node, cursor);
    if (!old && node.matches?.("[data-highlight]")) highlight(node);
  }
  if (document.activeElement !== focused) focused?.focus({ preventScroll: true });
}

indicator.addEventListener("click", () => {
  paused = !paused;
  request?.abort();
  if (paused) schedule();
  else refresh();
});
addEventListener("click", (event) => {
  const link = event.target.closest("a[data-in-place]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  goInPlace(link.href);
});
addEventListener("popstate", refresh);
document.addEventListener("visibilitychange", () => {
  if (!document.hidden && !paused && "live" in main.dataset) refresh();
});

localiseTimes(main);
followLogs();
schedule();
