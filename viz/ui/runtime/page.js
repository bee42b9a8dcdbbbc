// The library's entry, and small things that Streamlit lacks: messages that cannot be lost, a reload
// that keeps the work, copying the link, and Enter in the call box.

const SECRET_KEY = "stridelens-home";
const COPY_PATIENCE_MS = 15_000;
const MOST_REPEATED = 32;
const page = { messages: [], count: 0 };

// Streamlit repeats a state with every request, so a run that is cut short cannot lose a message.
// The server applies each number once.
function send(name, value) {
  page.messages = [...page.messages.slice(1 - MOST_REPEATED), [++page.count, name, value]];
  page.setStateValue("outbox", { to: page.data.secret, messages: page.messages });
}

function stored(secret) {
  try {
    return secret ? sessionStorage.setItem(SECRET_KEY, secret) : sessionStorage.getItem(SECRET_KEY);
  } catch {
    return null; // the browser forbids storage, so a reload keeps only what the link holds
  }
}

// The tab's storage outlives a reload, and no link carries it. A first visit costs no rerun.
function resume({ secret, resumed, waiting }) {
  const earlier = stored();
  if (resumed || !earlier) stored(secret);
  const asks = waiting || (earlier && earlier !== secret);
  if (asks && !resumed && page.answered !== secret) {
    page.answered = secret;
    send("resume", earlier);
  }
}

// The click may itself have sent an edit. Once the server has answered, the address has that too.
function currentLink() {
  return new Promise((resolve, reject) => {
    page.copy = { id: Date.now(), resolve };
    send("copy", page.copy.id);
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
    // The clipboard API exists only on localhost and HTTPS, and a workshop may be served on neither.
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
  if (!target.matches(".copy-link, .copy-text")) return;
  clearTimeout(target.labelTimer);
  target.label ??= target.textContent;
  target.textContent = "Copying…";
  const text = target.dataset.copy;
  const done = await copied(text ? Promise.resolve(text) : currentLink()).catch(() => false);
  target.textContent = done ? "Copied" : "Try again";
  target.labelTimer = setTimeout(() => (target.textContent = target.label), 2000);
}

// The call box is a text area, so that pasted scripts keep their lines. Shift+Enter adds one.
function applyOnEnter(event) {
  if (event.key !== "Enter" || event.shiftKey || event.ctrlKey || event.metaKey || event.isComposing) return;
  if (!event.target.matches(".st-key-call textarea")) return;
  event.preventDefault();
  event.target.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", ctrlKey: true, bubbles: true }));
}

// A component's data is a line of JSON, and then a body.
const unpacking = (draw) => ({ parentElement, data }) => {
  const end = data.indexOf(10);
  return draw(parentElement, JSON.parse(new TextDecoder().decode(data.subarray(0, end))), data.subarray(end + 1));
};

function start() {
  listenToNotes();
  keepAddress();
  // Streamlit's own request looks like one that was sent before the newest link arrived.
  addEventListener("popstate", () => send("back", Object.fromEntries(new URLSearchParams(location.search))));
  document.addEventListener("keydown", applyOnEnter, { capture: true });
  document.addEventListener("click", copyOnClick);
  listenToStrips();
  const kinds = Object.entries({ download, lesson, source }).map(([name, draw]) => [name, unpacking(draw)]);
  (window.stridelens ??= Promise.withResolvers()).resolve({ figure, ...Object.fromEntries(kinds) });
}

export default function ({ data, setStateValue }) {
  if (!page.data) start();
  if (page.data?.secret !== data.secret) page.messages = []; // they were for a visit that has ended
  Object.assign(page, { data, setStateValue });
  resume(data);
  if (page.copy && page.copy.id === data.copy) {
    writeAddress();
    page.copy.resolve(location.href);
  }
}
