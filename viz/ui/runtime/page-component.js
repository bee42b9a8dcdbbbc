// Small things that Streamlit lacks: copying the link, and Enter in the call box.

async function copyLink(button) {
  try {
    await navigator.clipboard.writeText(location.href);
  } catch {
    // The clipboard API exists only on localhost and HTTPS, and a room is served on neither.
    const box = element("textarea", "", document.body);
    box.value = location.href;
    box.select();
    document.execCommand("copy");
    box.remove();
    button.focus();
  }
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy link"), 1500);
}

// The call box is a text area, so that pasted scripts keep their lines. Shift+Enter adds one.
function applyOnEnter(event) {
  if (event.key !== "Enter" || event.shiftKey || event.ctrlKey || event.metaKey || event.isComposing) return;
  if (!event.target.matches(".st-key-call textarea")) return;
  event.preventDefault();
  event.target.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", ctrlKey: true, bubbles: true }));
}

// Streamlit adds to the history with every change of the address. Back should undo a change of
// the layer or the lesson, and not each pin or the tidying of a link.
function keepHistoryShort() {
  if (window.stridelensHistory) return;
  const push = (window.stridelensHistory = history.pushState.bind(history));
  const place = (url) => {
    const kept = new URLSearchParams(url.search);
    for (const key of ["window", "focus", "slice"]) kept.delete(key);
    return `${kept}`;
  };
  history.pushState = (state, title, address) => {
    const url = new URL(address, location.href);
    const minor = url.pathname === location.pathname && (!location.search || place(url) === place(location));
    (minor ? history.replaceState.bind(history) : push)(state, title, address);
  };
}

function copyOnClick({ target }) {
  if (target.matches(".copy-link")) copyLink(target);
}

export default function () {
  keepHistoryShort();
  window.stridelensListeners?.abort();
  const listeners = (window.stridelensListeners = new AbortController());
  document.addEventListener("keydown", applyOnEnter, { capture: true, signal: listeners.signal });
  document.addEventListener("click", copyOnClick, { signal: listeners.signal });
  return () => listeners.abort();
}
