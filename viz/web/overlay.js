// Marks and labels, on layers above the figure. Moving them never touches Plotly.

const SVG = "http://www.w3.org/2000/svg";
const LABEL_SIZE = 11;

function svgElement(tag, attributes) {
  const node = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

function svgRect([left, top, right, bottom], style, { pill }) {
  const [width, height] = [right - left, bottom - top];
  return svgElement("rect", {
    x: left,
    y: top,
    width,
    height,
    rx: Math.min(style.radius, Math.min(width, height) / (style.radius >= pill ? 2 : 4)),
    fill: style.fill,
    stroke: style.line,
    "stroke-width": style.width,
    "stroke-dasharray": style.dash === "solid" ? "none" : style.dash,
  });
}

// Texts lie above the marks: an opaque mark must not hide a number, and Plotly would spend half of
// a repaint on them.
function textNodes(texts) {
  return texts.map(([x, y, text, size, fill, anchor, bold]) => {
    const font = { "font-size": size, "font-weight": bold ? 700 : 400 };
    const node = svgElement("text", { x, y: y + size / 3, fill, "text-anchor": anchor, ...font });
    node.textContent = text;
    return node;
  });
}

function markNodes([name, xs, ys, colours], { hover, theme }) {
  const style = theme.styles[name];
  const boxes = hover.spans[ys].flatMap(([top, bottom]) => hover.spans[xs].map(([left, right]) => [left, top, right, bottom]));
  const fills = hover.colours[colours];
  return boxes.flatMap((box, i) => [style, ...(fills ? [{ ...style, fill: fills[i] }] : [])].map((each) => svgRect(box, each, theme)));
}

function lightUp(overlay, spot, chart) {
  const nodes = (spot?.marks ?? []).flatMap((mark) => markNodes(mark, chart));
  if (spot?.cell) nodes.push(svgRect(spot.cell, chart.theme.styles.outline, chart.theme));
  const labels = (spot?.labels ?? []).map((label) => [...label, LABEL_SIZE, chart.theme.css.ink, "start", true]);
  overlay.replaceChildren(...nodes, ...textNodes(labels));
}
