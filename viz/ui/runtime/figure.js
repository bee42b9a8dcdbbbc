// The picture on a Streamlit page.

const PIN_DELAY_MS = 250;
const WIDTH_TOLERANCE = 0.07;
const PHONE_WIDTH = 640;
const figures = new WeakMap();
let plotly;

function loadPlotly() {
  // Streamlit's own charts would replace window.Plotly, so the reference is kept apart.
  plotly ??= new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), { src: page.data.plotly });
    script.onload = () => resolve(window.Plotly);
    script.onerror = () => {
      plotly = undefined;
      reject(new Error("Plotly could not be loaded from the server. Reload the page."));
    };
    document.head.append(script);
  });
  return plotly;
}

function themeOf(node) {
  const hex = getComputedStyle(node).getPropertyValue("--st-background-color").trim();
  return parseInt(hex.slice(3, 5), 16) < 128 ? "dark" : "light";
}

function mountFigure(parent, Plotly) {
  const state = {};
  state.picture = new Picture(parent, drawWithPlotly(Plotly), {
    move(view) {
      clearTimeout(state.pinTimer);
      send(state.data.key, view);
    },
    // The link follows a pin, but not every step of a held key.
    pinned(view) {
      clearTimeout(state.pinTimer);
      state.pinTimer = setTimeout(() => parent.isConnected && send(state.data.key, view), PIN_DELAY_MS);
    },
    room(root, available) {
      const { width, widths, zoom } = state.data;
      if (zoom) return { zoom, height: innerHeight - root.getBoundingClientRect().top - 40 };
      clearTimeout(state.widthTimer);
      const wanted = Math.min(Math.max(Math.floor(available), widths[0]), widths[1]);
      // A phone's text is already as small as it may be, so it is never shrunk to fit.
      const cramped = wanted < width && wanted < PHONE_WIDTH;
      if (cramped || Math.abs(wanted / width - 1) > WIDTH_TOLERANCE) {
        state.widthTimer = setTimeout(() => send("room", wanted), PIN_DELAY_MS);
      }
      return { zoom: 1, height: Infinity };
    },
  });
  return state;
}

// The note is a line of JSON, and then the chart.
function showFigure(parent, note) {
  if (!parent.isConnected) return;
  const [head, encoded] = note.split("\n");
  const data = JSON.parse(head);
  parent.classList.toggle("drawing", !figures.has(parent));
  loadPlotly().finally(() => parent.classList.remove("drawing")).then(
    (Plotly) => {
      if (!figures.get(parent)?.picture.root.isConnected) figures.set(parent, mountFigure(parent, Plotly));
      const state = Object.assign(figures.get(parent), { data });
      // Reading a style now would make the browser work it out twice.
      requestAnimationFrame(() => {
        const theme = themeOf(parent);
        if (parent.isConnected && theme !== data.theme) send("theme", theme);
      });
      if (state.chart === encoded) return;
      const chart = JSON.parse(encoded);
      if (chart.painted !== state.picture.chart?.painted) clearTimeout(state.pinTimer);
      state.chart = encoded;
      state.picture.paint(chart);
    },
    (error) => (parent.textContent = error.message),
  );
}

// Streamlit calls this again when the theme changes.
function figure({ parentElement, data: { key } }) {
  followNote(key, (note) => showFigure(parentElement, note));
}
