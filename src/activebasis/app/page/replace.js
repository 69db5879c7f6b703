// The edit that names objects as they are on screen, so that no later result can misplace it.

import { outlineOf } from "../../pictures/page/marks.js";
import { isExact, shown } from "./derived.js";
import { edit } from "./server.js";
import { boxAround, rounded } from "./shapes.js";
import { state, tell } from "./state.js";

const SAME_OBJECT = 0.3; // Of its shorter side: so far may a later result have moved its centre.
const OF_GAP = 0.45; // To the nearest neighbour, which is thus never taken for it.
const LEAST_REACH = 0.2; // Positions are sent to a tenth of a pixel.

// The upright box of an object's ellipse.
export function boxOf({ x, y, width, height, tilt }) {
  const [cos, sin] = [Math.cos((tilt * Math.PI) / 180), Math.sin((tilt * Math.PI) / 180)];
  const across = Math.hypot(width * cos, height * sin);
  const down = Math.hypot(width * sin, height * cos);
  return rounded([x - across / 2, y - down / 2, across, down]);
}

// Outlines are measured from the centre of the top-left pixel, as detections are.
export const drawn = (kind, polygon, box = boxAround(polygon)) => ({
  kind,
  box: rounded([box[0], box[1], Math.max(box[2], 1), Math.max(box[3], 1)]),
  outline: polygon && polygon.map(([x, y]) => rounded([x - 0.5, y - 0.5])),
});

export const polygonOf = (mark) => (mark.outline || mark.points ? outlineOf(mark) : null);
export const asKind = (mark, kind) => drawn(kind, polygonOf(mark), boxOf(mark));

export function replace(marks, added = []) {
  if (isExact()) return tell("An exact model is taught only good parts. Undo one that is wrong.");
  const going = new Set(marks);
  const staying = shown().all.filter((mark) => !going.has(mark));
  const gone = marks.map(({ x, y, width, height, pending, box }) => {
    let reach = pending && !box ? width : SAME_OBJECT * Math.min(width, height);
    for (const other of staying) {
      reach = Math.min(reach, OF_GAP * Math.max(Math.abs(other.x - x), Math.abs(other.y - y)));
    }
    return rounded([x - 0.5, y - 0.5, Math.max(reach, LEAST_REACH)]);
  });
  edit("replace", { image: state.image, gone, new: added });
}
