// Keys on a viewer. A cross stands for the pointer, and Enter for a click.

import { isTyping } from "./dom.js";

const STEP = 12; // Screen pixels; Shift makes them fewer.
const FINE_STEP = 1;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
export const ZOOM_STEP = 1.5;

export function followKeys(viewer) {
  const { canvas, camera } = viewer;
  const cross = () => viewer.point ?? viewer.chosen ?? camera;

  function move([across, down], fine) {
    const step = (fine ? FINE_STEP : STEP) / camera.zoom;
    const point = camera.clamp({ x: cross().x + across * step, y: cross().y + down * step });
    camera.reveal(point);
    viewer.pointAt(point, true);
  }

  // Objects are taken from top to bottom, as a person would count them.
  function stepThrough(way) {
    const order = (a, b) => way * (a.y - b.y || a.x - b.x);
    const { chosen } = viewer;
    const marks = viewer.host.marks().toSorted(order);
    const at = marks.indexOf(chosen);
    // After a correction the chosen match is gone or made anew, so its place says where to go on.
    const next = at < 0 ? chosen && marks.find((one) => order(one, chosen) > 0) : marks[at + 1];
    const mark = next ?? marks[0];
    if (mark) viewer.choose(mark, true);
  }

  function press(secondary, shifted) {
    const point = { x: cross().x, y: cross().y };
    if (viewer.sketch) return viewer.endShape();
    if (!secondary) viewer.beginShape(point, shifted);
    if (!viewer.sketch) viewer.tap(point, secondary);
    viewer.pointAt(point, true);
  }

  const erase = () => viewer.host.onDelete?.() || press(true);
  const onPicture = {
    n: () => stepThrough(1),
    p: () => stepThrough(-1),
    enter: (event) => press(false, event.shiftKey),
    delete: erase,
    backspace: erase,
  };
  const zoom = (factor) => viewer.zoomBy(factor, viewer.byKeys ? cross() : camera);
  const anywhere = {
    "+": () => zoom(ZOOM_STEP),
    "=": () => zoom(ZOOM_STEP),
    "-": () => zoom(1 / ZOOM_STEP),
    0: () => viewer.fit(),
    escape: () => viewer.escape(),
  };

  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || isTyping(event)) return;
    const key = event.key.toLowerCase();
    const arrow = ARROWS[event.key] && (() => move(ARROWS[event.key], event.shiftKey));
    const action = anywhere[key] ?? (event.target === canvas && (arrow ?? onPicture[key]));
    if (!action) return;
    event.preventDefault();
    action(event);
  });
}
