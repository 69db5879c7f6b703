// What follows from the state: the chosen image, the kinds, and the objects as they will be.

import { markAt } from "../../pictures/page/marks.js";
import { state } from "./state.js";

const UNNAMED = "shape-0"; // As the library calls a kind that nobody has named.
const USUAL_SIZE = 20; // Of a clicked object, in pixels, when nothing tells.
const [PASSED, FAILED] = ["#3ddc84", "#ff5252"];

export const rowOf = (work, image) => work.images.find(({ key }) => key === image);
export const currentRow = () => rowOf(state.work, state.image);
export const sum = (items, numberOf) => items.reduce((all, one) => all + numberOf(one), 0);
export const total = (counts) => sum(Object.values(counts ?? {}), Number);
export const isExact = () => state.work.model.exact;
export const isJudged = ({ fault }) => typeof fault === "string";

// The boxes that the first model is learned from, in all images.
function firstBoxes() {
  const { examples, steps } = state.work;
  let boxes = [...examples];
  for (const edit of state.unsent) {
    if (edit.type === "mark" && !steps) boxes.push(edit);
    if (edit.type !== "amend") continue;
    boxes = boxes.map((one) => (one.id === edit.example ? { ...one, box: edit.box } : one));
  }
  return boxes.filter(({ box }) => box);
}

export const examples = () => firstBoxes().filter(({ image }) => image === state.image);

// The edits that a result of some age does not show.
function editsSince(age) {
  const { model, recent, steps } = state.work;
  const first = model.version ? [] : firstBoxes().map((box) => ({ ...box, example: box.id }));
  const later = recent.filter((step) => step.age > age).map(({ edit }) => edit);
  return [...first, ...later, ...state.unsent.filter(({ type }) => steps || type !== "mark")];
}

export function editsAwaited() {
  const concerns = ({ type, image }) =>
    image ? image === state.image : ["rename", "merge", "drop"].includes(type);
  return editsSince(state.objects?.age ?? 0).filter(concerns);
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
  for (const { type, kind, name, new: drawn } of editsSince(learned - 1)) {
    for (const one of drawn ?? []) add(one.kind, true);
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

function pendingMark({ point, box, kind, example }, size) {
  const [x, y] = point?.map((at) => at + 0.5) ?? [box[0] + box[2] / 2, box[1] + box[3] / 2];
  const [width, height] = box?.slice(2) ?? [size, size];
  const sides = { width, height, size: Math.max(width, height), tilt: 0 };
  return { pending: true, example, box, kind, x, y, ...sides };
}

function drawnMark({ kind, box, outline }) {
  const points = outline?.map(([x, y]) => [x + 0.5, y + 0.5]);
  const mark = pendingMark({ kind, box });
  return { ...mark, pending: false, box: null, corrected: true, counted: true, points };
}

// The objects as they would be by the sliders. A marked one scores 1, and so always stays.
function drafted() {
  const { marks = [], nearMisses = [], leftOut = [], measured } = state.objects ?? {};
  if (!state.draft || !measured) return { marks, nearMisses, leftOut };
  const { score, limits } = state.draft;
  const [least, most] = limits ?? [];
  const passes = (mark) =>
    (score === undefined ? mark.accepted : mark.score >= score) &&
    !(mark.area < least || (most && mark.area > most));
  const passing = [...(limits ? measured : marks), ...nearMisses].filter(passes);
  return { marks: passing.map((mark) => ({ ...mark, counted: true })), nearMisses: [], leftOut: [] };
}

function corrected() {
  let { marks, nearMisses, leftOut } = drafted();
  const size = marks[marks.length >> 1]?.size / 2 || USUAL_SIZE;
  const removed = [];
  function mark(edit) {
    if (edit.negative) return; // Only earlier releases made these.
    const added = pendingMark(edit, size);
    const under = edit.box ? null : markAt(marks, added, 1);
    marks = marks.filter((other) => other !== under);
    marks.push(under ? { ...under, kind: edit.kind, corrected: true } : added);
  }
  function replace({ gone, new: added }) {
    const stays = (one) => gone.every(([x, y, reach]) =>
      Math.abs(one.x - 0.5 - x) > reach || Math.abs(one.y - 0.5 - y) > reach);
    [marks, nearMisses, leftOut] = [marks, nearMisses, leftOut].map((some) => some.filter(stays));
    marks.push(...added.map(drawnMark));
    if (!added.length) removed.push(...gone.map(([x, y]) => ({ x: x + 0.5, y: y + 0.5 })));
  }
  function rename({ kind, name, into }) {
    marks = marks.map((one) => (one.kind === kind ? { ...one, kind: name ?? into } : one));
  }
  const drop = ({ kind }) => (marks = marks.filter((one) => one.kind !== kind));
  const effects = { mark, replace, rename, merge: rename, drop };
  for (const edit of editsAwaited()) effects[edit.type]?.(edit);
  const colours = new Map(kinds().map(({ name, colour }) => [name, colour]));
  for (const one of marks.concat(nearMisses, leftOut)) {
    one.colour = isJudged(one) ? (one.fault ? FAILED : PASSED) : (colours.get(one.kind) ?? one.colour);
  }
  return { marks, nearMisses, leftOut, removed, all: marks.concat(leftOut) };
}

let known = { from: [] };

// The image's objects with the corrections that are still being learned. Every frame asks for it.
export function shown() {
  const from = [state.work, state.objects, state.unsent, state.image, state.draft];
  if (from.some((part, index) => part !== known.from[index])) known = { from, ...corrected() };
  return known;
}
