// Drawing a figure with Plotly, in a theme. The figure names its colours by role.

const PLOT_CONFIG = { staticPlot: true, displayModeBar: false, showSendToCloud: false };

function themed(figure, palette) {
  const shapes = figure.layout.shapes.map((shape) => ({
    ...shape,
    fillcolor: palette[shape.fillcolor],
    line: { ...shape.line, color: palette[shape.line.color] },
  }));
  const data = figure.data.map((trace) =>
    trace.textfont
      ? { ...trace, textfont: { ...trace.textfont, color: trace.textfont.color.map((role) => palette[role]) } }
      : trace,
  );
  return { data, layout: { ...structuredClone({ ...figure.layout, shapes: [] }), shapes }, config: PLOT_CONFIG };
}

function element(tag, className, parent) {
  const node = document.createElement(tag);
  node.className = className;
  parent.append(node);
  return node;
}
