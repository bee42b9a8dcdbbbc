// Marks and labels, on layers above the figure. Moving them never touches Plotly.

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

const ANCHORS = { "middle right": "start", "middle center": "middle", "middle left": "end" };
const ESCAPES = { "&lt;": "<", "&gt;": ">", "&amp;": "&" };

// The figure's text trace, on a layer above the marks: an opaque mark must not hide a number,
// and Plotly spends half of a repaint on text.
function writeLabels(layer, { x, y, text, textposition, textfont }, palette) {
  const nodes = text.map((label, i) => {
    const node = svgElement("text", {
      x: x[i],
      y: y[i] + textfont.size[i] / 3,
      fill: palette[textfont.color[i]],
      "font-size": textfont.size[i],
      "font-weight": textfont.weight[i],
      "text-anchor": ANCHORS[textposition[i]],
    });
    node.textContent = label.replace(/&(lt|gt|amp);/g, (escape) => ESCAPES[escape]);
    return node;
  });
  layer.replaceChildren(...nodes);
}

function markNodes([name, xs, ys, colours], hover, styles, palette) {
  const boxes = hover.spans[ys].flatMap(([top, bottom]) => hover.spans[xs].map(([left, right]) => [left, top, right, bottom]));
  if (name !== "taps") return boxes.map((box) => svgRect(box, styles[name], palette));
  return boxes.flatMap((box, i) => [
    svgRect(box, styles.backing, palette),
    svgRect(box, { ...styles.backing, fill: hover.colours[colours][i] }, palette),
  ]);
}

function lightUp(overlay, spot, hover, styles, palette) {
  const nodes = (spot?.marks ?? []).flatMap((mark) => markNodes(mark, hover, styles, palette));
  if (spot?.cell) nodes.push(svgRect(spot.cell, styles.outline, palette));
  overlay.replaceChildren(...nodes);
}
