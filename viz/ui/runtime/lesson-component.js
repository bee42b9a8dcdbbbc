// The Learn page's keys, and starting each step at its top.

const SLIDE_KEYS = { ArrowRight: 1, PageDown: 1, " ": 1, Enter: 1, ArrowLeft: -1, PageUp: -1, Escape: 0 };

// The figure hears P only while it has the focus or the pointer.
function play(event) {
  const figure = document.querySelector('[data-testid="stridelens-figure"]');
  if (!figure || !event.isTrusted) return;
  event.preventDefault();
  figure.dispatchEvent(new KeyboardEvent("keydown", { key: "p", bubbles: true }));
}

export default function ({ data, setTriggerValue }) {
  if (window.stridelensStep !== data.step) document.querySelector('[data-testid="stMain"]')?.scrollTo(0, 0);
  window.stridelensStep = data.step;

  const stepSlides = (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key.toLowerCase() === "p") return play(event);
    const pressesButton = event.target.matches(".st-key-slide-bar button") && [" ", "Enter"].includes(event.key);
    if (!(event.key in SLIDE_KEYS) || pressesButton) return;
    event.preventDefault();
    setTriggerValue("slide", { by: SLIDE_KEYS[event.key] });
  };
  const pointing = () => document.body.classList.add("pointing");
  window.stridelensSlides?.abort();
  const listeners = (window.stridelensSlides = new AbortController());
  if (data.slides) {
    const options = { capture: true, signal: listeners.signal };
    document.addEventListener("keydown", stepSlides, options);
    document.addEventListener("pointermove", pointing, options);
    document.addEventListener("pointerdown", pointing, options);
  }
  return () => listeners.abort();
}
