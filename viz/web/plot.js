// In the app, Plotly draws what lies under a picture's marks and texts.

const PLOT_CONFIG = { staticPlot: true, displayModeBar: false, showSendToCloud: false };

const drawWithPlotly = (Plotly) => (node, { data, layout }) => {
  // Plotly writes into the layout that it is given.
  const own = { ...structuredClone({ ...layout, shapes: [] }), shapes: layout.shapes };
  return Plotly.react(node, { data, layout: own, config: PLOT_CONFIG });
};
