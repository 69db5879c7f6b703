// Matches as pictures/entry.py packs them: their shapes, and which one lies under a point.

import { figure } from "./dom.js";

const outlines = new WeakMap(); // Each is unpacked once, and not for every frame.

// Half a pixel is added because a canvas, like a box, measures from the pixel's corner.
export function readMarks(rows, templates) {
  return rows.map((row, index) => {
    const [template, score, accepted, x, y, width, height, tilt, unit, strokes, outline, crop] = row;
    const { kind, colour } = templates[template];
    return {
      template, kind, colour, score, accepted, counted: accepted,
      label: accepted ? index + 1 : null,
      x: x + 0.5, y: y + 0.5, width, height, size: Math.max(width, height), tilt,
      unit, strokes, outline, crop,
    };
  });
}

export function unpack(mark, packed) {
  const steps = Int8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  return Array.from({ length: steps.length / 2 }, (_, i) => [
    mark.x + steps[2 * i] * mark.unit,
    mark.y + steps[2 * i + 1] * mark.unit,
  ]);
}

export function corners({ x, y, width, height, tilt }) {
  const [cos, sin] = [Math.cos((tilt * Math.PI) / 180), Math.sin((tilt * Math.PI) / 180)];
  return [[-1, -1], [1, -1], [1, 1], [-1, 1]].map(([along, across]) => [
    x + (along * width * cos + across * height * sin) / 2,
    y + (across * height * cos - along * width * sin) / 2,
  ]);
}

// A match that has no outline has its box instead.
export function outlineOf(mark) {
  if (!mark.outline) return mark.points ?? corners(mark);
  if (!outlines.has(mark)) outlines.set(mark, unpack(mark, mark.outline));
  return outlines.get(mark);
}

export function encloses(polygon, { x, y }) {
  const crossings = polygon.filter(([ax, ay], index) => {
    const [bx, by] = polygon.at(index - 1);
    return ay > y !== by > y && x < ax + ((y - ay) * (bx - ax)) / (by - ay);
  });
  return crossings.length % 2 === 1;
}

// Returns the nearest match whose outline holds a point, or else one whose centre is within reach.
export function markAt(marks, point, reach) {
  const distance = (mark) => Math.hypot(mark.x - point.x, mark.y - point.y);
  const near = marks
    .filter((mark) => distance(mark) < mark.size + reach)
    .sort((a, b) => distance(a) - distance(b));
  const holder = near.find((mark) => encloses(outlineOf(mark), point));
  return holder ?? near.find((mark) => distance(mark) < reach) ?? null;
}

// `scale` is a pixel's length and unit, if that is known.
export function describe(point, mark, scale) {
  const place = `x ${Math.floor(point.x)}, y ${Math.floor(point.y)}`;
  if (!mark) return place;
  if (mark.pending || mark.corrected) return `${place}: ${mark.kind}, still being learned`;
  const inUnits = (side) => figure(scale ? Number((side * scale.length).toPrecision(3)) : side);
  const sides = `${inUnits(mark.width)} × ${inUnits(mark.height)} ${scale?.unit ?? "px"}`;
  const facts = [
    mark.kind,
    mark.label && `label ${mark.label}`,
    `score ${mark.score.toFixed(3)}`,
    sides.replace("um", "µm"),
    !mark.counted && (mark.why ?? "rejected"),
  ];
  return `${place}: ${facts.filter(Boolean).join(", ")}`;
}
