// The run's data, and what the reader has chosen.

import { byId } from "../dom.js";
import { readMarks } from "../marks.js";

export const run = JSON.parse(byId("run").textContent);
export const pages = [...document.querySelectorAll("script.entry")].map(readPage);
export const kinds = [...new Set(run.templates.map(({ kind }) => kind))];
const marks = pages.flatMap((page) => page.marks).sort((a, b) => b.score - a.score);
const listeners = [];

export const state = {
  page: pages[0],
  dropped: [], // The kinds that are unticked.
  minScore: null, // Until the reader moves the line, a match counts if the run counted it.
  box: null,
  // What follows from those, best first.
  enabled: [],
  counted: [],
};

function readPage(script) {
  const page = JSON.parse(script.textContent);
  page.title = page.page ? `${page.name}, page ${page.page}` : page.name;
  page.marks = readMarks(page.marks, run.templates);
  page.leftOut = Object.entries(page.left_out).flatMap(([why, rows]) =>
    readMarks(rows, run.templates).map((mark) => Object.assign(mark, { why })));
  for (const mark of page.marks.concat(page.leftOut)) mark.page = page;
  return page;
}

export const isEnabled = ({ kind }) => !state.dropped.includes(kind);

// The line starts at the least of the templates' thresholds.
export const runThreshold = Math.min(1, ...run.templates.map(({ threshold }) => threshold));

// A raised line only takes matches away: a template with a higher threshold keeps it.
function passes(mark) {
  if (state.minScore === null) return mark.accepted;
  return mark.score >= state.minScore && (mark.accepted || state.minScore < runThreshold);
}

export function onChange(listener) {
  listeners.push(listener);
}

// Listeners are told whether the counts may have changed.
export function change(choices) {
  Object.assign(state, choices);
  const recounted = "minScore" in choices || "dropped" in choices;
  if (recounted) {
    for (const mark of marks) mark.counted = passes(mark);
    state.enabled = marks.filter(isEnabled);
    state.counted = state.enabled.filter((mark) => mark.counted);
  }
  for (const listener of listeners) listener(recounted);
}
