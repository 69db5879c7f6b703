// One image with its matches, to zoom, pan, point at and draw on. The report and `open` share it.
//
// A host gives the viewer its content, and is told what the person does:
//   marks(), style()                        what to draw, and how
//   paintUnder(context), paintOver(context) the image, and anything above the matches
//   shape(shifted, from)                    what a drag draws; with none it pans. A "box", "line",
//                                           "circle" or "path", or a "drag" that the host paints
//   onPoint(point, mark), onTap(point, mark, secondary), onShape(sketch), onEscape()
//   onDelete()                              optional; true if it has used the Delete key

import { Camera } from "./camera.js";
import { byId, oncePerFrame } from "./dom.js";
import { aim, drawBox, drawChosen, drawCircle, drawCross, drawMarks, drawRimmed } from "./draw.js";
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
    this.draw();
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
    if (this.sketch && point) {
      const { x, y } = this.camera.clamp(point);
      this.sketch.to = point;
      this.sketch.path.push([x, y]);
    }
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
    const shape = this.host.shape(shifted, from);
    const { x, y } = this.camera.clamp(from);
    this.sketch = shape ? { shape, from, to: from, path: [[x, y]] } : null;
  }

  dropShape() {
    this.sketch = null;
    this.draw();
  }

  endShape() {
    if (!this.sketch) return;
    const sketch = { ...this.sketch, ...this.measure() };
    const least = Math.max(LEAST_ON_SCREEN / this.camera.zoom, LEAST_IN_IMAGE);
    const narrowest = Math.min(...sketch.box.slice(2));
    const sides = { box: narrowest, path: sketch.path.length > 2 ? narrowest : 0, drag: least };
    this.dropShape();
    if (sketch.path.length > 1 && (sides[sketch.shape] ?? sketch.length) >= least) {
      this.host.onShape(sketch);
    }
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
    const { shape, from, to, path } = this.sketch;
    const ends = shape === "path" ? path : [path[0], path.at(-1)];
    const span = (axis) =>
      [Math.min, Math.max].map((end) => Math.round(end(...ends.map((point) => point[axis]))));
    const [[left, right], [top, bottom]] = [span(0), span(1)];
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
    if (sketch?.shape === "path") drawRimmed(context, [[...sketch.path, sketch.path[0]]], zoom);
    if (sketch?.shape === "circle") drawCircle(context, sketch.from, this.measure().length, zoom);
    if (this.byKeys && this.point) drawCross(context, this.point, zoom);
  }
}
