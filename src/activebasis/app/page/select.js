// The Select tool: objects and first boxes are deleted, moved, resized, split, merged and redrawn.

import { byId, plural } from "../../pictures/page/dom.js";
import { drawBox, drawRimmed } from "../../pictures/page/draw.js";
import { encloses, outlineOf } from "../../pictures/page/marks.js";
import { chosenKind, examples, shown } from "./derived.js";
import { asKind, boxOf, drawn, polygonOf, replace } from "./replace.js";
import { edit } from "./server.js";
import { areaOf, boxAround, carried, closed, cornersOf, halves, hull, thinned } from "./shapes.js";
import { change, state, tell, watch } from "./state.js";

const GRIP = 8; // Screen pixels within which a corner or an edge is meant.
const LEAST_SIDE = 3;
const LEAST_PART = 0.05; // Of an object. A stroke that parts less from it has missed.
const MOST_CORNERS = 200;

const centreOf = ([left, top, width, height]) => ({ x: left + width / 2, y: top + height / 2 });
const holds = ([left, top, width, height], { x, y }, room) =>
  Math.min(x - left, y - top, left + width - x, top + height - y) >= -room;

let known = {};

// The selection is kept as places, because each result makes the objects anew.
function selected() {
  const box = examples().find(({ id }) => id === state.selection[0]?.example);
  if (box) return [{ example: box.id, box: box.box }];
  const [{ all: marks }, { selection }] = [shown(), state];
  if (known.marks !== marks || known.selection !== selection) {
    const near = (mark) => ({ x, y }) =>
      Math.max(Math.abs(mark.x - x), Math.abs(mark.y - y)) < Math.min(mark.width, mark.height) / 8;
    known = { marks, selection, chosen: marks.filter((mark) => selection.some(near(mark))) };
  }
  return known.chosen;
}

const select = (selection) => change({ selection, stroke: null });
const frameOf = (one) => one.box ?? boxAround(outlineOf(one));
const only = () => (selected().length === 1 ? selected()[0] : null);

function put(marks, added) {
  replace(marks, added);
  select(added.map(({ box }) => centreOf(box)));
}

export function removeSelected() {
  const marks = selected();
  if (marks[0]?.example) edit("amend", { example: marks[0].example });
  else if (marks.length) replace(marks);
  select([]);
  return marks.length;
}

// A first box is taken by its edge once it holds an object that could be meant.
export function exampleAt(point, mark, zoom) {
  const meant = ({ box }) =>
    holds(box, point, GRIP / zoom) && (!mark || mark.example || !holds(box, point, -GRIP / zoom));
  return examples().findLast(meant)?.id;
}

function tap(point, mark, zoom) {
  const example = exampleAt(point, mark, zoom);
  select(example ? [{ example }] : mark ? [mark] : []);
}

const cornerAt = (box, { x, y }, zoom) =>
  cornersOf(box).findIndex(([atX, atY]) => Math.hypot(atX - x, atY - y) < GRIP / zoom);

// Returns the box that a drag makes of one: resized by a corner, or else moved.
function dragged(box, { from, to }, zoom) {
  const [corner, dx, dy] = [cornerAt(box, from, zoom), to.x - from.x, to.y - from.y];
  if (corner < 0) return [box[0] + dx, box[1] + dy, box[2], box[3]];
  const [[x, y], opposite] = [cornersOf(box)[corner], cornersOf(box)[(corner + 2) % 4]];
  const [left, top, ...sides] = boxAround([[x + dx, y + dy], opposite]);
  return [left, top, ...sides.map((side) => Math.max(side, LEAST_SIDE))];
}

function shape(from, zoom) {
  if (state.stroke) return state.stroke === "split" ? "line" : "path";
  return only() && holds(frameOf(only()), from, GRIP / zoom) ? "drag" : "path";
}

function move(one, sketch, zoom) {
  const [from, polygon] = [frameOf(one), polygonOf(one)];
  const to = dragged(from, sketch, zoom);
  if (one.example) return edit("amend", { example: one.example, box: to.map(Math.round) });
  const box = boxAround(carried(cornersOf(boxOf(one)), from, to));
  put([one], [drawn(one.kind, polygon && carried(polygon, from, to), box)]);
}

function split(one, { from, to }) {
  const parts = halves(outlineOf(one), [from.x, from.y], [to.x, to.y]);
  const isWhole = (part) => areaOf(part) > LEAST_PART * areaOf(outlineOf(one));
  if (parts.every(isWhole)) put([one], parts.map((part) => drawn(one.kind, part)));
  else tell("The stroke must cross the object that is selected.");
}

function drag(sketch, zoom) {
  const one = only();
  if (one && sketch.shape === "drag") move(one, sketch, zoom);
  else if (one && state.stroke === "split") split(one, sketch);
  else if (one && state.stroke) put([one], [drawn(one.kind, thinned(sketch.path, MOST_CORNERS))]);
  else if (sketch.shape === "path") {
    const inside = shown().all.filter((mark) => encloses(sketch.path, mark));
    select(inside[0]?.example ? inside.slice(0, 1) : inside);
  }
}

function paint(context, { zoom }, sketch) {
  if (state.work.model.version) for (const { box } of examples()) drawBox(context, box, zoom, "#ffd54a");
  const one = only();
  if (!one) return drawRimmed(context, selected().map(outlineOf).map(closed), zoom);
  const [from, polygon] = [frameOf(one), polygonOf(one)];
  const box = sketch?.shape === "drag" ? dragged(from, sketch, zoom) : from;
  if (polygon) drawRimmed(context, [closed(carried(polygon, from, box))], zoom);
  else drawBox(context, box, zoom);
  const half = GRIP / 2 / zoom;
  for (const [x, y] of cornersOf(box)) drawBox(context, [x - half, y - half, 2 * half, 2 * half], zoom);
}

function help() {
  if (state.stroke === "split") return "Drag a line where the two objects meet.";
  if (state.stroke) return "Drag around the object's edge.";
  if (only()) return `Drag ${only().example ? "this first box" : "it"}, or a corner.`;
  if (selected().length) return `${plural(selected().length, "object")} selected.`;
  const boxes = state.work.model.version && examples().length ? ", or a first box's yellow edge" : "";
  return `Click an object${boxes}. Drag around many.`;
}

export const SELECT = { tap, shape, drag, paint, help };

function showActions() {
  const [marks, kind] = [selected(), chosenKind()?.name];
  const objects = marks.filter(({ example }) => !example);
  byId("delete").hidden = !marks.length;
  byId("split").hidden = byId("redraw").hidden = objects.length !== 1;
  byId("join").hidden = objects.length < 2;
  byId("as-kind").hidden = objects.every((mark) => mark.kind === kind);
  byId("as-kind").textContent = `Count as ${kind}`;
  for (const id of ["split", "redraw"]) byId(id).ariaPressed = state.stroke === id;
}

export function startSelect() {
  byId("delete").onclick = removeSelected;
  byId("as-kind").onclick = () =>
    put(selected(), selected().map((mark) => asKind(mark, chosenKind().name)));
  byId("join").onclick = () =>
    put(selected(), [drawn(selected()[0].kind, hull(selected().flatMap(outlineOf)))]);
  for (const id of ["split", "redraw"]) {
    byId(id).onclick = () => change({ stroke: state.stroke === id ? null : id });
  }
  watch(["image", "tool"], () => state.selection.length && select([]));
  watch(["work", "objects", "unsent", "selection", "stroke", "kind"], showActions);
}
