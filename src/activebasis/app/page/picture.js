// The chosen image in the viewer, with its objects, its region and the corrections under way.

import { byId } from "../../pictures/page/dom.js";
import { drawBox, drawCross } from "../../pictures/page/draw.js";
import { describe } from "../../pictures/page/marks.js";
import { Viewer } from "../../pictures/page/viewer.js";
import { channel, currentRow, scale, shown, style } from "./derived.js";
import { state, watch } from "./state.js";
import { Tiles } from "./tiles.js";
import { remove, toolName, TOOLS } from "./tools.js";

const REMOVED = "#ff5252";
const OUTSIDE = "#000a";

function paintRegion(context, { columns, rows, zoom }) {
  const region = currentRow()?.region;
  if (!region) return;
  context.beginPath();
  context.rect(0, 0, columns, rows);
  context.rect(...region);
  context.fillStyle = OUTSIDE;
  context.fill("evenodd");
  drawBox(context, region, zoom);
}

function paintCorrections(context, { zoom }) {
  const { marks, removed } = shown();
  for (const mark of marks) {
    if (mark.box) drawBox(context, mark.box, zoom, mark.colour);
    else if (mark.pending || mark.corrected) drawCross(context, mark, zoom, mark.colour);
  }
  for (const mark of removed) drawCross(context, mark, zoom, REMOVED, true);
}

function showCovers() {
  const empty = !state.work.images.length;
  byId("empty").hidden = !empty;
  byId("blank").hidden = empty || Boolean(state.facts?.columns);
  byId("blank").firstChild.textContent = state.facts?.problem ?? "Reading the image…";
  byId("folder").textContent = state.work.folder;
}

export function startPicture() {
  let tiles = null;
  const tool = () => (tiles ? TOOLS[toolName()] : {});
  const look = () =>
    `${new URLSearchParams({ channel: channel(), black: state.black, white: state.white })}`;
  const viewer = new Viewer(byId("view"), {
    marks: () => (tiles ? shown().marks : []),
    style,
    paintUnder: (context) => tiles?.paint(context, viewer.camera, look()),
    paintOver(context) {
      if (!tiles) return;
      paintRegion(context, viewer.camera);
      paintCorrections(context, viewer.camera);
    },
    shape: (shifted) => (shifted ? null : tool().shape),
    onPoint(point, mark) {
      const read = tiles && point && viewer.camera.covers(point);
      byId("pointer").textContent = read ? describe(point, mark, scale()) : "";
    },
    onTap: (point, mark, secondary) => (secondary ? remove : tool().tap)?.(point, mark),
    onShape: (shape) => tool().drag?.(shape),
    onEscape: () => {},
  });
  byId("view").oncontextmenu = (event) => event.preventDefault();
  watch(["facts"], () => {
    tiles = state.facts?.columns ? new Tiles(state.image, state.facts, viewer.draw) : null;
    if (tiles) byId("view").ariaBusy = true;
    viewer.show(state.facts?.columns ?? 1, state.facts?.rows ?? 1);
  });
  watch(["work", "facts"], showCovers);
  watch(["work", "objects", "unsent"], () => viewer.readAgain());
  watch(["tool"], () => viewer.dropShape());
  watch(["work", "objects", "unsent"], viewer.draw);
  watch(["style", "marksHidden", "channel", "black", "white"], viewer.draw);
}
