// Small things that Streamlit's widgets lack: copying the link, Enter in the call box, slide keys.

const SLIDE_KEYS = { ArrowRight: 1, PageDown: 1, " ": 1, Enter: 1, ArrowLeft: -1, PageUp: -1, Escape: 0 };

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

export default function ({ parentElement, data, setTriggerValue }) {
  let onKey = applyOnEnter;
  if (data.slides) {
    onKey = (event) => {
      if (!(event.key in SLIDE_KEYS) || event.altKey || event.target.closest(".stridelens")) return;
      event.preventDefault();
      setTriggerValue("slide", { by: SLIDE_KEYS[event.key] });
    };
  } else if (!parentElement.querySelector("button")) {
    const button = element("button", "copy-link", parentElement);
    button.textContent = "Copy link";
    button.addEventListener("click", () => copyLink(button));
  }
  document.removeEventListener("keydown", window.stridelensOnKey, true);
  document.addEventListener("keydown", (window.stridelensOnKey = onKey), true);
  return () => document.removeEventListener("keydown", onKey, true);
}
