// What Plotly draws of a figure, in a theme: all but the text. Colours are named by role.

const PLOT_CONFIG = { staticPlot: true, displayModeBar: false, showSendToCloud: false };

function themed(figure, palette) {
  const shapes = figure.layout.shapes.map((shape) => ({
    ...shape,
    fillcolor: palette[shape.fillcolor],
    line: { ...shape.line, color: palette[shape.line.color] },
  }));
  const data = figure.data.map((trace) => (trace.mode === "text" ? { type: "scatter", x: [], y: [] } : trace));
  return { data, layout: { ...structuredClone({ ...figure.layout, shapes: [] }), shapes }, config: PLOT_CONFIG };
}

function element(tag, className, parent) {
  const node = document.createElement(tag);
  node.className = className;
  parent.append(node);
  return node;
}
