// The chosen image in the viewer, with its objects, its region and the corrections under way.

import { byId } from "../../pictures/page/dom.js";
import { drawBox, drawCross, drawRimmed } from "../../pictures/page/draw.js";
import { describe } from "../../pictures/page/marks.js";
import { Viewer } from "../../pictures/page/viewer.js";
import { channel, isJudged, scale, shown, style } from "./derived.js";
import { paintRegion } from "./regions.js";
import { poll } from "./server.js";
import { change, state, watch } from "./state.js";
import { Tiles } from "./tiles.js";
import { remove, toolName, TOOLS } from "./tools.js";

const REMOVED = "#ff5252";
const DEFECT = "#ffd54a";
const AT_REST_MS = 1000; // A pointer that has been still so long is aiming at nothing.

function paintCorrections(context, { zoom }) {
  const { marks, removed } = shown();
  for (const mark of marks) {
    if (mark.box) drawBox(context, mark.box, zoom, mark.colour);
    else if (mark.pending || mark.corrected) drawCross(context, mark, zoom, mark.colour);
    else if (mark.fault && style() !== "none") drawCross(context, mark, zoom, mark.colour, true);
  }
  if (style() !== "none") drawRimmed(context, state.objects?.defects ?? [], zoom, DEFECT);
  for (const mark of removed) drawCross(context, mark, zoom, REMOVED, true);
}

// A verdict comes first, as the line may be cut short.
const verdict = (mark) => (mark && isJudged(mark) ? (mark.fault ? `Fails: ${mark.fault}. ` : "Passes. ") : "");

function showCovers() {
  const empty = !state.work.images.length;
  byId("empty").hidden = !empty;
  byId("blank").hidden = empty || Boolean(state.facts?.columns);
  byId("blank").firstChild.textContent = state.facts?.problem ?? "Reading the image…";
  byId("folder").textContent = state.work.folder;
}

function followAim(viewer) {
  let timer;
  function rest() {
    if (viewer.sketch || viewer.canvas.matches(":active")) return aim();
    change({ aiming: false });
    if (state.work?.images.length) poll();
  }
  function aim() {
    clearTimeout(timer);
    timer = setTimeout(rest, AT_REST_MS);
    change({ aiming: true });
  }
  for (const type of ["pointermove", "pointerdown"]) viewer.canvas.addEventListener(type, aim);
  viewer.canvas.addEventListener("pointerleave", ({ pointerType }) => pointerType === "mouse" && rest());
}

export function startPicture() {
  let tiles = null;
  const tool = () => (tiles ? TOOLS[toolName()] : {});
  const look = () =>
    `${new URLSearchParams({ channel: channel(), black: state.black, white: state.white })}`;
  const viewer = new Viewer(byId("view"), {
    marks: () => (tiles && !tool().blind ? shown().all : []),
    style,
    paintUnder: (context) => tiles?.paint(context, viewer.camera, look()),
    paintOver(context) {
      if (!tiles) return;
      paintRegion(context, viewer.camera);
      if (!tool().blind) paintCorrections(context, viewer.camera);
      tool().paint?.(context, viewer.camera, viewer.sketch);
    },
    shape: (shifted, from) => (shifted ? null : tool().shape?.(from, viewer.camera.zoom)),
    onPoint(point, mark) {
      const read = tiles && point && viewer.camera.covers(point);
      byId("pointer").textContent = read ? verdict(mark) + describe(point, mark, scale()) : "";
    },
    onTap(point, mark, secondary) {
      if (toolName() === "select") viewer.chosen = null; // That tool shows its own choice.
      (secondary && !tool().blind ? remove : tool().tap)?.(point, mark, viewer.camera.zoom);
    },
    onShape: (sketch) => tool().drag?.(sketch, viewer.camera.zoom),
    onDelete: () => tool().onDelete?.(),
    onEscape: () => change({ selection: [], stroke: null, corners: [] }),
  });
  followAim(viewer);
  byId("view").oncontextmenu = (event) => event.preventDefault();
  watch(["facts"], () => {
    tiles = state.facts?.columns ? new Tiles(state.image, state.facts, viewer.draw) : null;
    if (tiles) byId("view").ariaBusy = true;
    viewer.show(state.facts?.columns ?? 1, state.facts?.rows ?? 1);
  });
  watch(["work", "facts"], showCovers);
  watch(["work", "objects", "unsent"], () => viewer.readAgain());
  watch(["tool"], () => viewer.dropShape());
  watch(["focus"], () => (state.focus ? viewer.focus(state.focus) : viewer.fit()));
  watch(["work", "objects", "unsent", "draft", "selection", "corners", "doubt"], viewer.draw);
  watch(["style", "marksHidden", "channel", "black", "white"], viewer.draw);
}
