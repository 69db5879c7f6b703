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

// The kinds as they will be once the model has learned every edit, and then those only named.
export function kinds() {
  const { model, steps, learned } = state.work;
  let all = model.kinds.map((kind) => ({ ...kind, marked: true }));
  let added = 0;
  function add(name, marked) {
    if (!name || all.some((kind) => kind.name === name)) return;
    all.push({ name, marked, colour: model.spareColours[added++ % model.spareColours.length] });
  }
  for (const { type, kind, name } of editsSince(learned - 1)) {
    if (type === "mark") add(kind, true);
    if (type === "rename") all = all.map((one) => (one.name === kind ? { ...one, name } : one));
    if (type === "merge" || type === "drop") all = all.filter((one) => one.name !== kind);
  }
  for (const name of state.newKinds) add(name, false);
  if (!all.length && (!steps || model.version)) add(UNNAMED, false);
  return all;
}

export const chosenKind = () => kinds().find(({ name }) => name === state.kind) ?? kinds()[0];

export const style = () => (state.marksHidden ? "none" : state.style);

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
  function mark(edit) {
    const added = pendingMark(edit, size);
    const under = edit.box ? null : markAt(marks, added, 1);
    marks = marks.filter((other) => other !== under);
    if (edit.negative) removed.push(added);
    else marks.push(under ? { ...under, kind: edit.kind, corrected: true } : added);
  }
  function rename({ kind, name, into }) {
    marks = marks.map((one) => (one.kind === kind ? { ...one, kind: name ?? into } : one));
  }
  const drop = ({ kind }) => (marks = marks.filter((one) => one.kind !== kind));
  for (const edit of editsAwaited()) ({ mark, rename, merge: rename, drop })[edit.type]?.(edit);
  const colours = new Map(kinds().map(({ name, colour }) => [name, colour]));
  for (const one of marks) one.colour = colours.get(one.kind) ?? one.colour;
  return { marks, removed };
}

let known = { from: [] };

// The image's objects with the corrections that are still being learned. Every frame asks for it.
export function shown() {
  const from = [state.work, state.objects, state.unsent, state.image];
  if (from.some((part, index) => part !== known.from[index])) known = { from, ...corrected() };
  return known;
}
