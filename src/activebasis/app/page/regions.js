// The Region tool: a box, a circle, a polygon or the dish, in every image or in one.

import { byId, plural } from "../../pictures/page/dom.js";
import { drawCircle, drawRimmed } from "../../pictures/page/draw.js";
import { currentRow } from "./derived.js";
import { edit } from "./server.js";
import { circle, closed, cornersOf, thinned } from "./shapes.js";
import { change, state, watch } from "./state.js";

const OUTSIDE = "#000a";
const MOST_CORNERS = 120; // The command holds them all.
const CLOSING = 10; // Screen pixels around the first corner in which a click ends a polygon.
const HELP = {
  box: "Drag a box.",
  circle: "Drag from the centre to the edge.",
  path: "Drag around it, or click each corner and then the first.",
};

const scope = () => (byId("region-scope").value === "one" ? state.image : null);
const shape = () => byId("region-shape").value;
const hasOwn = () => state.work.ownRegions.includes(state.image);

function set(box) {
  change({ corners: [] });
  edit("region", { box, image: scope() });
}

const setPolygon = (corners) => set(`polygon:${thinned(corners, MOST_CORNERS).flat().map(Math.round)}`);

function drag({ box, from, length, path }) {
  if (shape() === "path") setPolygon(path);
  else set(shape() === "box" ? box : `circle:${[from.x, from.y, length].map(Math.round)}`);
}

function tap({ x, y }, _, zoom) {
  if (shape() !== "path") return;
  const { corners } = state;
  const ends = corners.length > 2 && Math.hypot(corners[0][0] - x, corners[0][1] - y) < CLOSING / zoom;
  if (ends) setPolygon(corners);
  else change({ corners: [...corners, [x, y]] });
}

// Only a search knows where the dish is, or the model's own region.
function rings() {
  const [region, { objects }] = [currentRow()?.region, state];
  if (Array.isArray(region)) return [cornersOf(region)];
  if (!region || region === "dish") return objects?.region === region ? objects.rings : [];
  const numbers = region.split(":")[1].split(",").map(Number);
  if (region.startsWith("circle")) return [circle(...numbers)];
  return [numbers.flatMap((x, i) => (i % 2 ? [] : [[x, numbers[i + 1]]]))];
}

export function paintRegion(context, { columns, rows, zoom }) {
  const edges = rings().map(closed);
  if (!edges.length) return;
  context.save();
  context.beginPath();
  context.rect(-1 / zoom, -1 / zoom, columns + 2 / zoom, rows + 2 / zoom); // Tiles snap to the screen.
  context.clip(); // A dish may reach beyond the image.
  for (const edge of edges) edge.forEach((at, i) => context[i ? "lineTo" : "moveTo"](...at));
  context.fillStyle = OUTSIDE;
  context.fill("evenodd");
  drawRimmed(context, edges, zoom);
  context.restore();
}

function paint(context, { zoom }) {
  const { corners } = state;
  drawRimmed(context, [corners], zoom);
  for (const [x, y] of corners) drawCircle(context, { x, y }, 4 / zoom, zoom);
}

function help() {
  const own = state.work.ownRegions.length;
  if (scope() || !own) return HELP[shape()];
  const keep = own === 1 ? "keeps its" : "keep their";
  return `${HELP[shape()]} ${hasOwn() && own === 1 ? "This image" : plural(own, "image")} ${keep} own.`;
}

export const REGION = { shape, drag, tap, paint, help };

export function startRegions() {
  byId("dish").onclick = () => set("dish");
  // An image's own region gives way to the common one, and a second press clears that too.
  byId("clear-region").onclick = () =>
    hasOwn() && currentRow().region ? edit("region", { image: state.image, common: true }) : set(null);
  for (const id of ["region-shape", "region-scope"]) byId(id).onchange = () => change({ corners: [] });
  watch(["image", "tool"], () => state.corners.length && change({ corners: [] }));
  watch(["work", "image"], () => (byId("clear-region").disabled = !currentRow()?.region));
}
