// An exported page. With no server, a move can only turn to one of the pages in the file.

const WIDEST_PHONE = 520;

// The SVG is our own, and holds no text.
const drawSvg = (node, svg) => (node.innerHTML = svg);

function unpacked(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

async function start(parent, packed) {
  const [usualPages, phonePages] = await unpacked(packed);
  const pages = phonePages.length && parent.clientWidth <= WIDEST_PHONE ? phonePages : usualPages;
  for (const target of pages.flatMap(({ hover }) => hover.targets)) {
    if (!target.map && !target.channels) continue;
    // These clicks need a server, so the line that invites one goes too.
    Object.assign(target, { map: undefined, channels: undefined, card: target.card.slice(0, -1) });
  }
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
