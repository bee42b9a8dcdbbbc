// Marks and labels, on layers above the figure. Moving them never touches Plotly.

const SVG = "http://www.w3.org/2000/svg";

function svgElement(tag, attributes) {
  const node = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

function svgRect([left, top, right, bottom], style, { pill, slant }) {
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
    ...(style.slanted && { transform: `matrix(1 ${-slant} 0 1 0 0)` }),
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

// Laying out text is most of a frame's work, so a node whose text and font stay is only moved.
function replaceTexts(layer, texts) {
  const spare = Map.groupBy(layer.children, (node) => node.look);
  const nodes = texts.map((entry) => {
    const [x, y, text, size, , anchor, bold] = entry;
    const look = `${[size, anchor, bold, text]}`;
    const node = spare.get(look)?.shift() ?? layer.appendChild(Object.assign(textNodes([entry])[0], { look }));
    for (const [name, value] of Object.entries({ x, y: y + size / 3 })) {
      if (node.getAttribute(name) !== `${value}`) node.setAttribute(name, value);
    }
    return node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  return nodes;
}

function markGroup([name, xs, ys], { hover, theme }) {
  const boxes = hover.spans[ys].flatMap(([top, bottom]) => hover.spans[xs].map(([left, right]) => [left, top, right, bottom]));
  const group = Object.assign(svgElement("g", {}), { name, corner: boxes[0]?.slice(0, 2) });
  group.append(...boxes.map((box) => svgRect(box, theme.styles[name], theme)));
  return group;
}

function linkNode(d, { link }) {
  return svgElement("path", { d, class: "link", fill: "none", stroke: link.line, "stroke-width": link.width });
}

// The numbers of window × kernel = products.
function slotNodes(numbers, { hover, theme }) {
  const texts = numbers?.split(" ").map((text, i) => {
    const [x, y, size, colour] = hover.slots[i];
    return [x, y, text, size, theme.css[colour], "middle", false];
  });
  return textNodes(texts ?? []);
}

// A test for the texts that lie on amber, which must be dark in both themes.
function onAmber(marks, { hover, theme }) {
  const within = (at, spans) => hover.spans[spans].some(([low, high]) => low <= at && at < high);
  const amber = marks.filter(([name]) => theme.amber.includes(name) && !theme.styles[name].slanted);
  return ([x, y]) => amber.some(([, xs, ys]) => within(x, xs) && within(y, ys));
}

// Where the spot is no window, the arithmetic stays that of the `selected` one.
function lightUp(overlay, labels, spot, selected, chart) {
  const { css, styles } = chart.theme;
  const marks = spot?.marks ?? [];
  const nodes = marks.map((mark) => markGroup(mark, chart));
  if (spot?.cell) nodes.push(svgRect(spot.cell, styles.outline, chart.theme));
  if (spot?.link) nodes.push(linkNode(spot.link, styles));
  const isDark = onAmber(marks, chart);
  overlay.replaceChildren(...nodes, ...slotNodes(spot?.numbers ?? selected?.numbers, chart));
  chart.texts.forEach((text, i) => {
    const fill = isDark(text) ? css["on-amber"] : text[4];
    if (labels[i].getAttribute("fill") !== fill) labels[i].setAttribute("fill", fill);
  });
}
