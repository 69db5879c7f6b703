// Pictures and matches on a canvas whose transform is the image's pixels.

import { corners, outlineOf, unpack } from "./marks.js";

const MOST_DETAILED = 500; // More matches than this in view are drawn as ellipses, to stay smooth.
const MOST_ROUNDED = 2500; // And more than this as dots.
const [SMALLEST_DOT, LARGEST_DOT] = [2, 4]; // Radii, in screen pixels.
const SHORTEST_SIDE = 4; // Of an outline, in screen pixels. Shorter ones only cost time.
const FEWEST_SIDES = 12;

export async function decode(picture) {
  const bytes = Uint8Array.from(atob(picture.jpeg), (letter) => letter.charCodeAt(0));
  return createImageBitmap(new Blob([bytes], { type: "image/jpeg" }));
}

// Clears a canvas and puts the point x, y at its centre, with `zoom` screen pixels to one.
export function aim(canvas, { x, y, zoom }, width, height) {
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const context = canvas.getContext("2d");
  context.translate(canvas.width / 2, canvas.height / 2);
  context.scale(zoom * devicePixelRatio, zoom * devicePixelRatio);
  context.translate(-x, -y);
  context.lineCap = context.lineJoin = "round";
  return context;
}

// Leaves out the points that the screen could not tell apart.
function thinned(points, mark, zoom) {
  const sides = Math.max((Math.PI * mark.size * zoom) / SHORTEST_SIDE, FEWEST_SIDES);
  const step = Math.max(Math.floor(points.length / sides), 1);
  return points.filter((_, index) => index % step === 0);
}

function tracePath(context, mark, style, zoom) {
  if (style === "ellipse") {
    const radians = (-mark.tilt * Math.PI) / 180;
    context.ellipse(mark.x, mark.y, mark.width / 2, mark.height / 2, radians, 0, 2 * Math.PI);
  } else if (style === "strokes" && mark.strokes) {
    unpack(mark, mark.strokes).forEach((end, i) => context[i % 2 ? "lineTo" : "moveTo"](...end));
  } else {
    for (const point of style === "outline" ? thinned(outlineOf(mark), mark, zoom) : corners(mark)) {
      context.lineTo(...point);
    }
    context.closePath();
  }
}

// Outlines that touch or share the objects' colour cannot be counted by eye, but dots can.
function drawDot(context, { x, y, width, height }, zoom) {
  const wanted = (Math.min(width, height) * zoom) / 8;
  const radius = Math.min(Math.max(wanted, SMALLEST_DOT), LARGEST_DOT);
  context.beginPath();
  context.arc(x, y, radius / zoom, 0, 2 * Math.PI);
  Object.assign(context, { strokeStyle: "#000", lineWidth: 2 / zoom });
  context.stroke();
  context.fill();
}

// Matches that are not counted are dashed boxes.
export function drawMarks(context, marks, style, zoom) {
  if (style === "none") return;
  const crowded = marks.length > MOST_DETAILED;
  context.save();
  context.lineJoin = "bevel"; // At this width it looks round, and is quicker.
  for (const mark of marks) {
    context.strokeStyle = context.fillStyle = mark.colour;
    if (marks.length > MOST_ROUNDED) {
      context.globalAlpha = mark.counted ? 1 : 0.3;
      const side = Math.max(Math.min(mark.width, mark.height) / 2, 2 / zoom);
      context.fillRect(mark.x - side / 2, mark.y - side / 2, side, side);
      continue;
    }
    if (style === "dot" && mark.counted) {
      drawDot(context, mark, zoom);
      continue;
    }
    context.lineWidth = (crowded ? 1 : Math.min(1 + (mark.size * zoom) / 90, 3)) / zoom;
    context.setLineDash(mark.counted ? [] : [3 / zoom, 5 / zoom]);
    context.beginPath();
    if (style === "box" || !mark.counted) tracePath(context, mark, "box");
    else tracePath(context, mark, crowded ? "ellipse" : style, zoom);
    context.stroke();
    if (style === "outline" && mark.counted && !crowded) drawDot(context, mark, zoom);
  }
  context.restore();
}

function strokeRimmed(context, zoom, colour = "#fff") {
  for (const [strokeStyle, width] of [["#000", 4], [colour, 2]]) {
    Object.assign(context, { strokeStyle, lineWidth: width / zoom });
    context.stroke();
  }
}

// Draws lines, each a list of [x, y], with a dark rim so that they show on any ground.
export function drawRimmed(context, lines, zoom, colour) {
  context.beginPath();
  for (const line of lines) line.forEach((end, i) => context[i ? "lineTo" : "moveTo"](...end));
  strokeRimmed(context, zoom, colour);
}

export function drawCircle(context, { x, y }, radius, zoom) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  strokeRimmed(context, zoom);
}

export function drawBox(context, [left, top, width, height], zoom, colour) {
  const [right, bottom] = [left + width, top + height];
  const loop = [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]];
  drawRimmed(context, [loop], zoom, colour);
}

// Draws a + or, if turned, an ×, which is as large on the screen at any zoom.
export function drawCross(context, { x, y }, zoom, colour, turned = false) {
  const arms = turned ? [[6, 6], [6, -6]] : [[8, 0], [0, 8]];
  const lines = arms.map(([dx, dy]) => [-1, 1].map((way) => [
    x + (way * dx) / zoom,
    y + (way * dy) / zoom,
  ]));
  drawRimmed(context, lines, zoom, colour);
}

// Draws brackets at the corners of a match's box, which no style of drawing can be taken for.
export function drawChosen(context, mark, zoom) {
  const room = 14 / zoom;
  const points = corners({ ...mark, width: mark.width + room, height: mark.height + room });
  const towards = ([x, y], [otherX, otherY]) => [x + (otherX - x) / 4, y + (otherY - y) / 4];
  const brackets = points.map((point, i) => [
    towards(point, points.at(i - 1)),
    point,
    towards(point, points[(i + 1) % 4]),
  ]);
  drawRimmed(context, brackets, zoom);
}
