// The Doubts tool: the matches nearest the threshold, one at a time, each answered with one key.

import { byId, figure } from "../../pictures/page/dom.js";
import { drawChosen, drawMarks } from "../../pictures/page/draw.js";
import { shown } from "./derived.js";
import { asKind, replace } from "./replace.js";
import { change, state, watch } from "./state.js";

let skipped = [];

const isSame = (a, b) => Math.hypot(a.x - b.x, a.y - b.y) < Math.min(a.width, a.height) / 3;

function doubtful() {
  const { doubts, thresholds } = state.objects ?? {};
  const inDoubt = ({ template, score }) =>
    doubts?.[template]?.[0] <= score && score < doubts[template][1];
  const margin = ({ template, score }) => Math.abs(score - thresholds[template]);
  const { marks, nearMisses } = shown();
  return [...marks, ...nearMisses].filter(inDoubt).sort((a, b) => margin(a) - margin(b));
}

function nextDoubt() {
  if (state.doubt) skipped.push(state.doubt);
  const all = doubtful();
  const fresh = all.find((mark) => !skipped.some((other) => isSame(mark, other)));
  if (!fresh) skipped = [];
  const doubt = fresh ?? all[0] ?? null;
  change({ doubt, focus: doubt });
}

function answer(isObject) {
  const { doubt } = state;
  // The match is the one that was shown, though the model may have learned since.
  const gone = shown().marks.find((mark) => doubt.counted && isSame(mark, doubt)) ?? doubt;
  replace([gone], isObject ? [asKind(doubt, doubt.kind)] : []);
  nextDoubt();
}

function paint(context, { zoom }) {
  if (!state.doubt) return;
  drawMarks(context, [state.doubt], "outline", zoom);
  drawChosen(context, state.doubt, zoom);
}

function help() {
  if (!state.doubt) return "No match in this image is in doubt.";
  const now = state.doubt.counted ? "counted" : "not counted";
  return `Is this one ${state.doubt.kind}? It is ${now}. ${figure(doubtful().length)} in doubt.`;
}

export const DOUBTS = { paint, help };

export function startDoubts() {
  byId("yes").onclick = () => answer(true);
  byId("no").onclick = () => answer(false);
  byId("skip").onclick = nextDoubt;
  watch(["image", "tool"], () => {
    skipped = [];
    change({ doubt: null });
  });
  watch(["objects", "facts", "tool"], () => {
    if (state.tool === "doubts" && !state.doubt && state.facts?.columns) nextDoubt();
  });
  watch(["work", "doubt"], () => {
    for (const id of ["yes", "no", "skip"]) byId(id).hidden = !state.doubt;
  });
}
