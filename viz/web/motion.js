// Drawing the eye: a window that slides to its next place, and a glow on what a control changed.

const SLIDE_MS = 260;
const GLOW_MS = 1400;
const SLIDING = ["outline", "span", "own", "selected-bar", "selected-dot", "selected-dropped", "selected-dropped-bar"];

// Each mark's group has its style's `name` and the `corner` of its first box.
function slide(before, after) {
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  const earlier = Map.groupBy(before, (group) => group.name);
  for (const group of after) {
    const from = earlier.get(group.name)?.shift()?.corner;
    if (SLIDING.includes(group.name) && from && group.corner) {
      const [x, y] = from.map((at, i) => at - group.corner[i]);
      group.animate({ transform: [`translate(${x}px, ${y}px)`, "none"] }, { duration: SLIDE_MS, easing: "ease-in-out" });
    } else {
      // What lies inside a window changes shape at an edge, so it appears as the outline arrives.
      group.animate({ opacity: [0, 0, 1] }, SLIDE_MS);
    }
  }
}

// The glow only fades, which suits those who prefer reduced motion too.
function glow(stage, before, { hover, margin }) {
  for (const old of stage.querySelectorAll(".glow")) old.remove();
  for (const [name, [words, [left, top, right, bottom]]] of Object.entries(hover.watched)) {
    if (before[name]?.[0] === words) continue;
    const node = Object.assign(document.createElement("div"), { className: "glow" });
    node.dataset.words = words;
    const place = { left: left + margin, top: top + margin, width: right - left, height: bottom - top };
    for (const [side, pixels] of Object.entries(place)) node.style[side] = `${pixels}px`;
    stage.prepend(node);
    node.animate({ opacity: [1, 1, 0] }, GLOW_MS).onfinish = () => node.remove();
  }
}
