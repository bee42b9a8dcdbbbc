// An exported page. With no server, a move can only turn to one of the pages in the file.

const WIDEST_PHONE = 520;

// The SVG is our own, and holds no text.
const drawSvg = (node, svg) => (node.innerHTML = svg);

function unpacked(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

// A page from its parts, as export/page.py cuts it.
function joined(parts) {
  const page = { figure: "", hover: { windows: [] } };
  for (const [[kind, key], value] of parts) {
    if (kind === "figure") page.figure += value;
    else if (kind === "windows") value.forEach((each, i) => ((page.hover.windows[i] ??= {})[key] = each));
    else (kind === "page" ? page : page.hover)[key] = value;
  }
  return page;
}

// Clicks that the file cannot answer go, with the line that invites them.
function answerable(target, pages) {
  const hasPage = !("depth" in target) || pages.some(({ hover }) => hover.selected[0] === target.depth);
  if (hasPage && !target.map && !target.channels) return target;
  return { box: target.box, card: target.card?.slice(0, -1) };
}

async function start(parent, packed) {
  const [parts, layouts] = await unpacked(packed);
  const [usualPages, phonePages] = layouts.map((pages) => pages.map((page) => joined(page.map((i) => parts[i]))));
  const pages = phonePages.length && parent.clientWidth <= WIDEST_PHONE ? phonePages : usualPages;
  for (const { hover } of pages) hover.targets = hover.targets.map((target) => answerable(target, pages));
  const picture = new Picture(parent, drawSvg, {
    pinned() {},
    async move({ window: key, slice }) {
      const holding = pages.filter(({ hover }) => findWindow(hover, key));
      const page = holding.find(({ hover }) => hover.slice === slice) ?? holding[0];
      picture.wanted = undefined;
      if (page) return picture.paint({ ...page, hover: { ...page.hover, selected: key } });
      // The window lies outside the exported detail: go on with the next one that is inside.
      const keys = pages.flatMap(({ hover }) => hover.windows.map((window) => window.key));
      const order = (a, b) => a.map((index, i) => index - b[i]).find(Boolean) ?? 0;
      return this.move({ window: keys.sort(order).find((other) => order(other, key) > 0) ?? keys[0] });
    },
  });
  picture.paint(pages[0]);
}
