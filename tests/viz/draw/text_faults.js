// What is wrong with the text of some figures, as test_on_screen.py asks.
// Figures are painted one after another into one place. Plotly draws no text, so it is left out.
async function textFaults([charts, family, width, smallest]) {
  document.body.style.width = `${width}px`;
  const picture = (window.picture ??= new Picture(document.body, () => {}, {}));
  const faults = [];
  for (const [name, chart] of Object.entries(charts)) {
    const fault = (what) => faults.push(`${name}: ${what}`);
    chart.font = family;
    await picture.paint(chart);
    const { hover, margin } = chart;
    if (chart.width > width) fault(`${chart.width} px wide`);
    const texts = [...picture.stage.querySelectorAll("text")].map((node) => {
      const { x, width } = node.getBBox(), size = +node.getAttribute("font-size");
      const baseline = +node.getAttribute("y");
      return { text: node.textContent, size, box: [x, baseline - 0.72 * size, x + width, baseline] };
    });
    const meet = (a, b) => a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3];
    const within = (a, b) => a[0] >= b[0] && a[1] >= b[1] && a[2] <= b[2] && a[3] <= b[3];
    const cells = hover.windows.map(({ marks: [[style, xs, ys]] }) => {
      const [[left, right]] = hover.spans[xs], [[top, bottom]] = hover.spans[ys];
      return style === "own" ? [left, top, right, bottom] : [0, 0, 0, 0];
    });
    texts.forEach(({ text, size, box }, i) => {
      const [x, y] = [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2];
      if (size < smallest) fault(`“${text}” is ${size} px`);
      if (!within(box, [-margin, -margin, chart.width - margin, chart.height - margin])) fault(`“${text}” is cut off`);
      if (hover.card && meet(box, [hover.card[0], hover.card[1] - (hover.windows.length ? 34 : 0), ...hover.card.slice(2)])) fault(`“${text}” is under the card`);
      for (const other of texts.slice(0, i)) if (meet(box, other.box)) fault(`“${text}” meets “${other.text}”`);
      const grid = hover.grids.find((each) => inside(x, y, each.box));
      const corner = grid && [x, y].map((at, d) => at - ((at - grid.box[d]) % grid.size));
      const cell = grid ? [...corner, ...corner.map((at) => at + grid.size)] : cells.find((each) => inside(x, y, each));
      if (cell && !within(box, cell)) fault(`“${text}” overflows its cell`);
    });
    const cards = [...hover.windows.map((each) => each.card), ...hover.grids.flatMap((each) => each.cards ?? [])];
    for (const lines of cards.sort((a, b) => b.join().length - a.join().length).slice(0, 4)) {
      picture.show({ card: lines });
      const { scrollHeight, clientHeight, scrollWidth, clientWidth } = picture.card;
      if (scrollHeight > clientHeight || scrollWidth > clientWidth) fault(`“${lines[0]}” overflows its card`);
    }
  }
  return faults;
}
