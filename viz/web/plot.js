// In the app, Plotly draws what lies under a picture's marks and texts.

const PLOT_CONFIG = { staticPlot: true, displayModeBar: false, showSendToCloud: false };

const drawWithPlotly = (Plotly) => (node, { data, layout: { shapes, images, ...frame } }) => {
  // Replacing only the shapes takes half as long as a new plot.
  const look = JSON.stringify([data, frame]);
  if (node.look === look) return Plotly.relayout(node, { shapes, images });
  node.look = look;
  // Plotly writes into the layout that it is given.
  return Plotly.react(node, { data, layout: { ...structuredClone(frame), shapes, images }, config: PLOT_CONFIG });
};
