// The chosen image in the viewer, and the flag of an example that is boxed on it.

import { byId, shellWord, showCommand } from "../dom.js";
import { decode, drawBox } from "../draw.js";
import { describe } from "../marks.js";
import { Viewer } from "../viewer.js";
import { drawRegions } from "./rules.js";
import { change, isEnabled, onChange, pages, state } from "./state.js";

function shownMarks() {
  const rejectedToo = byId("show-rejected").checked;
  const found = state.page.marks.filter((mark) => rejectedToo || mark.counted);
  return found.concat(byId("show-left-out").checked ? state.page.leftOut : []).filter(isEnabled);
}

function exampleFlag() {
  const { name, page } = state.page;
  const stacked = pages.some((other) => other.page && other.name === name);
  return `--example ${shellWord(`${name}${stacked ? `#${page}` : ""}:${state.box.join(",")}`)}`;
}

// Returns a function that shows one match in its image.
export function startPicture() {
  const help = byId("pointer").textContent;
  const shown = { page: null, bitmap: null };
  const viewer = new Viewer(byId("view"), {
    marks: shownMarks,
    style: () => byId("style").value,
    paintUnder: (context) =>
      shown.bitmap && context.drawImage(shown.bitmap, ...shown.page.thumbnail.box),
    paintOver(context) {
      drawRegions(context, state.page.regions, viewer.camera.zoom);
      if (state.box) drawBox(context, state.box, viewer.camera.zoom);
    },
    shape: (shifted) => (shifted || byId("boxing").checked ? "box" : null),
    onPoint(point, mark) {
      byId("pointer").textContent = point ? describe(point, mark, state.page.scale) : help;
    },
    onTap: () => byId("boxing").checked && change({ box: null }),
    onShape: ({ box }) => change({ box }),
    onEscape: () => change({ box: null }),
  });

  async function showPage(page) {
    Object.assign(shown, { page, bitmap: null });
    viewer.show(...page.thumbnail.box.slice(2));
    const bitmap = await decode(page.thumbnail);
    if (shown.page === page) shown.bitmap = bitmap;
    viewer.draw();
  }

  for (const id of ["style", "show-rejected", "show-left-out"]) byId(id).onchange = viewer.draw;
  onChange(() => {
    if (shown.page !== state.page) showPage(state.page);
    showCommand("example-flag", state.box && exampleFlag());
    viewer.draw();
  });
  return (mark) => {
    if (!mark.counted) byId(mark.why ? "show-left-out" : "show-rejected").checked = true;
    change({ page: mark.page, box: null });
    viewer.focus(mark);
    viewer.choose(mark);
    byId("view").scrollIntoView({ block: "nearest" });
  };
}
