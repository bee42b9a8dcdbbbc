// The picture as a Streamlit component.

const PIN_DELAY_MS = 250;
const WIDTH_TOLERANCE = 0.07;
const PHONE_WIDTH = 640;
const mounted = new WeakMap();

function mount(component, Plotly) {
  const state = { component };
  const send = (name, value) => state.component.setTriggerValue(name, value);
  state.picture = new Picture(component.parentElement, Plotly, {
    move(view) {
      clearTimeout(state.pinTimer);
      send("move", view);
    },
    // The link follows a pin, but not every step of a held key.
    pinned(view) {
      clearTimeout(state.pinTimer);
      state.pinTimer = setTimeout(() => send("move", view), PIN_DELAY_MS);
    },
    room(root, available) {
      const { width, zoom } = state.frame;
      if (zoom) return { zoom, height: innerHeight - root.getBoundingClientRect().top - 40 };
      clearTimeout(state.widthTimer);
      const wanted = Math.min(Math.max(Math.floor(available), WIDTHS[0]), WIDTHS[1]);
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

export default function (component) {
  const { parentElement, data } = component;
  const [frame, encoded] = new TextDecoder().decode(data).split("\n");
  loadPlotly(PLOTLY).then(
    (Plotly) => {
      if (!mounted.get(parentElement)?.picture.root.isConnected) mounted.set(parentElement, mount(component, Plotly));
      const state = mounted.get(parentElement);
      Object.assign(state, { component, frame: JSON.parse(frame) });
      const theme = themeOf(parentElement);
      if (theme !== state.frame.theme) component.setTriggerValue("theme", theme);
      if (state.chart === encoded) return;
      const chart = JSON.parse(encoded);
      if (chart.painted !== state.picture.chart?.painted) clearTimeout(state.pinTimer);
      state.chart = encoded;
      state.picture.paint(chart);
    },
    (error) => (parentElement.textContent = error.message),
  );
}
