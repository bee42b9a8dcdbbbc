// Lighting marks on a layer above the figure. Moving them never touches Plotly.

const SVG = "http://www.w3.org/2000/svg";

function svgElement(tag, attributes) {
  const node = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

function svgRect([left, top, right, bottom], style, palette) {
  const [width, height] = [right - left, bottom - top];
  return svgElement("rect", {
    x: left,
    y: top,
    width,
    height,
    rx: Math.min(style.radius, Math.min(width, height) / (style.radius >= THEME.pill ? 2 : 4)),
    fill: palette[style.fill] ?? style.fill,
    stroke: palette[style.line],
    "stroke-width": style.width,
    "stroke-dasharray": style.dash === "solid" ? "none" : style.dash,
  });
}

// A tap's colour hides the number under it, so that number is drawn again on top.
function numbersOn(boxes, figure, palette) {
  const { x, y, text, textfont } = figure.data.at(-1);
  return text.flatMap((label, i) => {
    if (!boxes.some((box) => inside(x[i], y[i], box))) return [];
    const size = textfont.size[i];
    const node = svgElement("text", { x: x[i], y: y[i] + size / 4, "font-size": size, fill: palette.ink });
    node.textContent = label;
    return [node];
  });
}

function markNodes([name, xs, ys, colours], { hover, figure }, styles, palette) {
  const boxes = hover.spans[ys].flatMap(([top, bottom]) => hover.spans[xs].map(([left, right]) => [left, top, right, bottom]));
  if (name !== "taps") return boxes.map((box) => svgRect(box, styles[name], palette));
  const swatches = boxes.flatMap((box, i) => [
    svgRect(box, styles.backing, palette),
    svgRect(box, { ...styles.backing, fill: hover.colours[colours][i] }, palette),
  ]);
  return [...swatches, ...numbersOn(boxes, figure, palette)];
}

function lightUp(overlay, spot, chart, styles, palette) {
  const nodes = (spot?.marks ?? []).flatMap((mark) => markNodes(mark, chart, styles, palette));
  if (spot?.cell) nodes.push(svgRect(spot.cell, styles.outline, palette));
  overlay.replaceChildren(...nodes);
}
