// Small things that Streamlit lacks: a reload that keeps the work, copying the link, a short
// history, and Enter in the call box.

const SECRET_KEY = "stridelens-home";
const COPY_PATIENCE_MS = 15_000;
// Back should undo a change of the layer or the lesson, and not each pin or tab.
const MINOR_KEYS = ["window", "focus", "slice", "cell", "open", "tab"];
// A rerun mounts this component again, so what must last is kept on the window.
const page = (window.stridelensPage ??= {});

function stored(secret) {
  try {
    return secret ? sessionStorage.setItem(SECRET_KEY, secret) : sessionStorage.getItem(SECRET_KEY);
  } catch {
    return null; // the browser forbids storage, so a reload keeps only what the link holds
  }
}

// The tab's storage outlives a reload, and no link carries it. A first visit costs no rerun.
function resume({ data, setStateValue }) {
  const earlier = stored();
  if (data.resumed || !earlier) stored(data.secret);
  const asks = data.waiting || (earlier && earlier !== data.secret);
  if (asks && !data.resumed && page.answered !== data.secret) {
    page.answered = data.secret;
    setStateValue("resume", { to: data.secret, earlier });
  }
}

// The click may itself have sent an edit. Once the server has answered, the address has that too.
function currentLink() {
  return new Promise((resolve, reject) => {
    page.copy = { id: Date.now(), resolve };
    page.component.setStateValue("copy", page.copy.id);
    setTimeout(reject, COPY_PATIENCE_MS);
  });
}

async function copied(link) {
  try {
    // Safari lets only the click itself write, so it is given a promise of the text.
    const blob = link.then((text) => new Blob([text], { type: "text/plain" }));
    blob.catch(() => {});
    await navigator.clipboard.write([new ClipboardItem({ "text/plain": blob })]);
    return true;
  } catch {
    // The clipboard API exists only on localhost and HTTPS, and a room is served on neither.
    const value = await link;
    const focused = document.activeElement;
    const box = Object.assign(element("textarea", "", document.body), { value });
    box.select();
    const done = document.execCommand("copy");
    box.remove();
    focused.focus();
    return done;
  }
}

async function copyOnClick({ target }) {
  if (!target.matches(".copy-link")) return;
  clearTimeout(page.labelTimer);
  target.textContent = "Copying…";
  const done = await copied(currentLink()).catch(() => false);
  target.textContent = done ? "Copied" : "Try again";
  page.labelTimer = setTimeout(() => (target.textContent = "Copy link"), 2000);
}

// The call box is a text area, so that pasted scripts keep their lines. Shift+Enter adds one.
function applyOnEnter(event) {
  if (event.key !== "Enter" || event.shiftKey || event.ctrlKey || event.metaKey || event.isComposing) return;
  if (!event.target.matches(".st-key-call textarea")) return;
  event.preventDefault();
  event.target.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", ctrlKey: true, bubbles: true }));
}

// Streamlit adds to the history with every change of the address.
function keepHistoryShort() {
  const push = history.pushState.bind(history);
  const place = (url) => {
    const kept = new URLSearchParams(url.search);
    for (const key of MINOR_KEYS) kept.delete(key);
    return `${kept}`;
  };
  // Another page's link can arrive just before its path does. One click makes one entry.
  let pushed = false;
  for (const name of ["click", "keydown", "popstate"]) addEventListener(name, () => (pushed = false), true);
  history.pushState = (state, title, address) => {
    const url = new URL(address, location.href);
    const minor = url.pathname === location.pathname ? !location.search || place(url) === place(location) : pushed;
    pushed ||= !minor;
    (minor ? history.replaceState.bind(history) : push)(state, title, address);
  };
}

export default function (component) {
  if (!page.component) {
    keepHistoryShort();
    document.addEventListener("keydown", applyOnEnter, { capture: true });
    document.addEventListener("click", copyOnClick);
  }
  page.component = component;
  resume(component);
  if (page.copy && page.copy.id === component.data.copy) page.copy.resolve(location.href);
}
