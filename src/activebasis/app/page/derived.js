// What follows from the state: the chosen image, the kinds, and the objects as they will be.

import { markAt } from "../../pictures/page/marks.js";
import { state } from "./state.js";

const UNNAMED = "shape-0"; // As the library calls a kind that nobody has named.
const USUAL_SIZE = 20; // Of a clicked object, in pixels, when nothing tells.

export const rowOf = (work, image) => work.images.find(({ key }) => key === image);
export const currentRow = () => rowOf(state.work, state.image);
export const total = (counts) => Object.values(counts ?? {}).reduce((sum, n) => sum + n, 0);

// The edits that a result of some age does not show.
function editsSince(age) {
  const { examples, recent } = state.work;
  const later = recent.filter((step) => step.age > age).map(({ edit }) => edit);
  return [...examples, ...later, ...state.unsent];
}

export function editsAwaited() {
  const row = currentRow();
  const concerns = ({ type, image }) =>
    image ? image === state.image : ["rename", "merge", "drop"].includes(type);
  return editsSince(row?.result ? row.age : 0).filter(concerns);
}

// The model's kinds, and then those that it has yet to learn.
export function kinds() {
  const { model, steps, learned } = state.work;
  const marked = editsSince(learned - 1).filter(({ type, kind }) => type === "mark" && kind);
  const names = new Set([...marked.map(({ kind }) => kind), ...state.newKinds]);
  for (const { name } of model.kinds) names.delete(name);
  if (!names.size && !model.kinds.length && !steps) names.add(UNNAMED);
  const spare = (index) => model.spareColours[index % model.spareColours.length];
  return [...model.kinds, ...[...names].map((name, index) => ({ name, colour: spare(index) }))];
}

export const chosenKind = () => kinds().find(({ name }) => name === state.kind) ?? kinds()[0];

export function channel() {
  const wanted = (state.channel ?? state.work.model.channel).toLowerCase();
  const channels = state.facts?.channels ?? [];
  const named = channels.find(([value]) => value.toLowerCase() === wanted);
  return (named ?? channels[wanted])?.[0] ?? "auto";
}

export function scale() {
  const own = state.facts?.micrometres;
  return state.work.scale || (own && { length: own, unit: "um" }) || null;
}

function pendingMark({ point, box, kind }, size) {
  const [x, y] = point?.map((at) => at + 0.5) ?? [box[0] + box[2] / 2, box[1] + box[3] / 2];
  const [width, height] = box?.slice(2) ?? [size, size];
  return { pending: true, box, kind, x, y, width, height, size: Math.max(width, height), tilt: 0 };
}

function corrected() {
  let marks = state.objects?.marks ?? [];
  const size = marks[marks.length >> 1]?.size / 2 || USUAL_SIZE;
  const removed = [];
  for (const edit of editsAwaited().filter(({ type }) => type === "mark")) {
    const added = pendingMark(edit, size);
    const under = edit.box ? null : markAt(marks, added, 1);
    marks = marks.filter((mark) => mark !== under);
    if (edit.negative) removed.push(added);
    else marks.push(under ? { ...under, kind: edit.kind, corrected: true } : added);
  }
  const colours = new Map(kinds().map(({ name, colour }) => [name, colour]));
  for (const mark of marks) mark.colour = colours.get(mark.kind) ?? mark.colour;
  return { marks, removed };
}

let known = { from: [] };

// The image's objects with the corrections that are still being learned. Every frame asks for it.
export function shown() {
  const from = [state.work, state.objects, state.unsent, state.image];
  if (from.some((part, index) => part !== known.from[index])) known = { from, ...corrected() };
  return known;
}
