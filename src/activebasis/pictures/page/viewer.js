// One image with its matches, to zoom, pan, point at and draw on. The report and `open` share it.
//
// A host gives the viewer its content, and is told what the person does:
//   marks(), style()                        what to draw, and how
//   paintUnder(context), paintOver(context) the image, and anything above the matches
//   shape(shifted)                          "box" or "line" if a drag draws one; else it pans
//   onPoint(point, mark), onTap(point, mark, secondary), onShape({box, length}), onEscape()

import { Camera } from "./camera.js";
import { byId, oncePerFrame } from "./dom.js";
import { aim, drawBox, drawChosen, drawCross, drawMarks, drawRimmed } from "./draw.js";
import { followPointers } from "./gestures.js";
import { followKeys, ZOOM_STEP } from "./keyboard.js";
import { markAt } from "./marks.js";

const REACH = 6; // Screen pixels around its centre in which an object too small to hit is meant.
const LEAST_ON_SCREEN = 6; // A shape with a shorter side is a slip of the hand.
const LEAST_IN_IMAGE = 3; // Learning refuses a narrower box.
const FOCUS_SIZES = 5; // A match is focused in a view this many times its size.

export class Viewer {
  point = null; // Where the pointer is, or the keyboard's cross.
  byKeys = false;
  chosen = null; // The match that is singled out.
  sketch = null; // The shape that is being drawn.
  draw = oncePerFrame(() => this.paint());

  constructor(canvas, host) {
    Object.assign(this, { canvas, host, camera: new Camera(canvas) });
    followPointers(this);
    followKeys(this);
    byId("zoom-in").onclick = () => this.zoomBy(ZOOM_STEP);
    byId("zoom-out").onclick = () => this.zoomBy(1 / ZOOM_STEP);
    byId("fit").onclick = () => this.fit();
    new ResizeObserver(() => (this.camera.fitted ? this.fit() : this.draw())).observe(canvas);
  }

  show(columns, rows) {
    Object.assign(this.camera, { columns, rows });
    this.chosen = this.sketch = null;
    this.pointAt(null);
    this.fit();
  }

  fit() {
    this.camera.fit();
    this.draw();
  }

  zoomBy(factor, fixed) {
    this.camera.zoomBy(factor, fixed);
    this.draw();
  }

  focus(mark) {
    const side = Math.min(this.canvas.clientWidth, this.canvas.clientHeight);
    this.camera.zoomBy(side / (FOCUS_SIZES * mark.size) / this.camera.zoom);
    this.camera.moveTo(mark);
    this.choose(mark);
  }

  choose(mark, byKeys = false) {
    Object.assign(this, { chosen: mark, point: { x: mark.x, y: mark.y }, byKeys });
    this.camera.reveal(mark, mark.size);
    this.host.onPoint(this.point, mark);
    this.draw();
  }

  // The chosen match keeps its own centre, which a bent outline may not hold.
  markAt(point) {
    const marks = this.host.marks();
    const { chosen } = this;
    if (chosen?.x === point.x && chosen.y === point.y && marks.includes(chosen)) return chosen;
    return markAt(marks, point, REACH / this.camera.zoom);
  }

  pointAt(point, byKeys = false) {
    if (this.sketch && point) this.sketch.to = point;
    if (this.sketch || byKeys || this.byKeys) this.draw();
    Object.assign(this, { point, byKeys });
    this.readAgain();
  }

  // The host calls this too, when its matches change under a pointer that is still.
  readAgain() {
    const read = this.point ?? this.chosen;
    this.host.onPoint(read, read && this.markAt(read));
  }

  tap(point, secondary) {
    this.chosen = this.markAt(point);
    if (this.camera.covers(point)) this.host.onTap(point, this.chosen, secondary);
    this.pointAt(point);
    this.draw();
  }

  beginShape(from, shifted) {
    const shape = this.host.shape(shifted);
    this.sketch = shape ? { shape, from, to: from } : null;
  }

  dropShape() {
    this.sketch = null;
    this.draw();
  }

  endShape() {
    if (!this.sketch) return;
    const { box, length } = this.measure();
    const least = Math.max(LEAST_ON_SCREEN / this.camera.zoom, LEAST_IN_IMAGE);
    const side = this.sketch.shape === "box" ? Math.min(box[2], box[3]) : length;
    this.dropShape();
    if (side >= least) this.host.onShape({ box, length });
  }

  escape() {
    if (!this.sketch) {
      this.chosen = null;
      this.host.onEscape();
    }
    this.dropShape();
  }

  // Returns the sketch's length, and its box in whole pixels of the image.
  measure() {
    const { from, to } = this.sketch;
    const ends = [from, to].map((end) => this.camera.clamp(end));
    const span = (axis) => ends.map((end) => Math.round(end[axis])).sort((a, b) => a - b);
    const [[left, right], [top, bottom]] = [span("x"), span("y")];
    const length = Math.hypot(to.x - from.x, to.y - from.y);
    return { box: [left, top, right - left, bottom - top], length };
  }

  paint() {
    const { canvas, camera, host, sketch } = this;
    const { zoom, bounds: { left, top, right, bottom } } = camera;
    const context = aim(canvas, camera, canvas.clientWidth, canvas.clientHeight);
    const inView = ({ x, y, size, pending }) =>
      !pending && x + size > left && x - size < right && y + size > top && y - size < bottom;
    const marks = host.marks();
    host.paintUnder(context);
    drawMarks(context, marks.filter(inView).reverse(), host.style(), zoom);
    host.paintOver(context);
    if (marks.includes(this.chosen)) drawChosen(context, this.chosen, zoom);
    if (sketch?.shape === "box") drawBox(context, this.measure().box, zoom);
    if (sketch?.shape === "line") {
      drawRimmed(context, [[sketch.from, sketch.to].map(({ x, y }) => [x, y])], zoom);
    }
    if (this.byKeys && this.point) drawCross(context, this.point, zoom);
  }
}
