// The address bar. Left alone, Streamlit adds to the history with every change of the link, and does
// so before the page is drawn, which delays the picture.

// Back should undo a change of the layer or the lesson, and not each selected window or tab.
const MINOR_KEYS = ["window", "focus", "slice", "cell", "open", "tab"];
const EMBED_KEYS = ["embed", "embed_options"]; // Streamlit keeps these, in front of the link
const FRAME_MS = 16;
const LATEST_ADDRESS_MS = 100; // sooner than anyone reacts to a page that is still being drawn
const pushState = history.pushState.bind(history);
// `wanted` is the newest URL, `pending` says that it has yet to be written, and `pushed` that the
// user's last action has its entry in the history.
const address = {};

function placeOf({ search }) {
  const kept = new URLSearchParams(search);
  for (const key of MINOR_KEYS) kept.delete(key);
  return `${kept}`;
}

function writeAddress() {
  if (!address.pending) return;
  const url = address.wanted;
  // Another page's link can arrive just before its path does. One click makes one entry.
  const minor = url.pathname === location.pathname ? !location.search || placeOf(url) === placeOf(location) : address.pushed;
  address.pushed ||= !minor;
  address.pending = false;
  if (minor) history.replaceState({}, "", url);
  else pushState({}, "", url);
}

function wantAddress(url) {
  writeAddress();
  Object.assign(address, { wanted: url, pending: true });
  if (url.pathname !== location.pathname) writeAddress();
  else setTimeout(() => address.wanted === url && writeAddress(), LATEST_ADDRESS_MS);
}

// The link's note comes after the rest of the page. It also brings a link that Streamlit has passed
// over because the address bar still held it, though another was pending.
function linkShown(query) {
  if (!address.wanted) return;
  const embedding = [...address.wanted.searchParams].filter(([key]) => EMBED_KEYS.includes(key));
  const shown = new URLSearchParams([...embedding, ...new URLSearchParams(query)]);
  if (`${shown}` !== `${address.wanted.searchParams}`) wantAddress(new URL(`?${shown}`, location.href));
  requestAnimationFrame(() => setTimeout(writeAddress, FRAME_MS));
}

function keepAddress() {
  history.pushState = (state, title, url) => wantAddress(new URL(url, location.href));
  followNote("link", linkShown);
  const beforeAction = () => {
    writeAddress();
    address.pushed = false;
  };
  for (const name of ["click", "keydown"]) addEventListener(name, beforeAction, true);
  addEventListener("popstate", () => Object.assign(address, { wanted: undefined, pending: false, pushed: false }), true);
}
