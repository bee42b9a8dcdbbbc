// The Learn page's keys, and scrolling to the top of each step and to its answer.

const SLIDE_KEYS = { ArrowRight: 1, PageDown: 1, " ": 1, Enter: 1, ArrowLeft: -1, PageUp: -1, Escape: 0 };
const UNDER_THE_HEADER = 70;
const lessons = {};

// The figure hears P only while it has the focus or the pointer.
function play(event) {
  const shown = document.querySelector('[data-testid="stridelens-figure"]');
  if (!shown || !event.isTrusted) return;
  event.preventDefault();
  shown.dispatchEvent(new KeyboardEvent("keydown", { key: "p", bubbles: true }));
}

// On a phone the answer's picture lies below the screen. The verdict may arrive a few frames later.
function showAnswer(main, frames = 60) {
  const [verdict, picture] = ['.lesson [role="status"]', '[data-testid="stridelens-figure"]'].map((query) => main.querySelector(query));
  if (!verdict || !picture) return frames && requestAnimationFrame(() => showAnswer(main, frames - 1));
  const excess = picture.getBoundingClientRect().top - innerHeight / 2;
  if (excess > 0) main.scrollBy(0, Math.max(excess, verdict.getBoundingClientRect().top - UNDER_THE_HEADER));
}

function lesson(parent, data) {
  const main = document.querySelector('[data-testid="stMain"]');
  if (lessons.step !== data.step) main?.scrollTo(0, 0);
  else if (data.revealed && !lessons.revealed && innerWidth < PHONE_WIDTH) showAnswer(main);
  Object.assign(lessons, { step: data.step, revealed: data.revealed });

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
