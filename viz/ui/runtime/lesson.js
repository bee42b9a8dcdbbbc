// The Learn page's keys, and starting each step at its top.

const SLIDE_KEYS = { ArrowRight: 1, PageDown: 1, " ": 1, Enter: 1, ArrowLeft: -1, PageUp: -1, Escape: 0 };
const lessons = {};

// The figure hears P only while it has the focus or the pointer.
function play(event) {
  const shown = document.querySelector('[data-testid="stridelens-figure"]');
  if (!shown || !event.isTrusted) return;
  event.preventDefault();
  shown.dispatchEvent(new KeyboardEvent("keydown", { key: "p", bubbles: true }));
}

function lesson(parent, data) {
  if (lessons.step !== data.step) document.querySelector('[data-testid="stMain"]')?.scrollTo(0, 0);
  lessons.step = data.step;

  const stepSlides = (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key.toLowerCase() === "p") return play(event);
    const pressesButton = event.target.matches(".st-key-slide-bar button") && [" ", "Enter"].includes(event.key);
    if (!(event.key in SLIDE_KEYS) || pressesButton) return;
    event.preventDefault();
    send("slide", SLIDE_KEYS[event.key]);
  };
  const pointing = () => document.body.classList.add("pointing");
  lessons.listeners?.abort();
  const listeners = (lessons.listeners = new AbortController());
  if (data.slides) {
    const options = { capture: true, signal: listeners.signal };
    document.addEventListener("keydown", stepSlides, options);
    document.addEventListener("pointermove", pointing, options);
    document.addEventListener("pointerdown", pointing, options);
  }
  return () => listeners.abort();
}
