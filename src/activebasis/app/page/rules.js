// What counts: the threshold, the least and greatest area on a histogram, and the border rule.

import { byId, element, figure } from "../../pictures/page/dom.js";
import { currentRow, scale, shown } from "./derived.js";
import { edit } from "./server.js";
import { change, state, watch } from "./state.js";

const BINS = 28;
const ROOM = 1.15; // Beyond the largest area, so that the last place of a slider means no limit.
const LIMITS = ["min_area", "max_area"];

const areas = () => (state.objects?.measured ?? []).map(({ area }) => area);
const widest = () => ROOM * areas().reduce((most, area) => Math.max(most, area), 1);
const limits = () => state.draft?.limits ?? state.objects.limits;

// An area in square pixels, as it is shown and sent.
function inUnits(area) {
  const { length, unit } = scale() ?? { length: 1, unit: "px" };
  return [Number((area * length ** 2).toPrecision(3)), unit];
}

function showHistogram() {
  const [counts, top, [least, most]] = [Array(BINS).fill(0), widest(), limits()];
  for (const area of areas()) counts[Math.floor((BINS * area) / top)] += 1;
  byId("histogram").replaceChildren(...counts.map((count, bin) => {
    const middle = ((bin + 0.5) * top) / BINS;
    const bar = element("i", { className: middle < least || (most && middle > most) ? "out" : "" });
    bar.style.height = `${(100 * count) / Math.max(...counts, 1)}%`;
    return bar;
  }));
  LIMITS.forEach((name, end) => {
    const [size, unit] = inUnits(limits()[end]);
    byId(name).value = limits()[end] ? limits()[end] / top : end;
    byId(`${name}-shown`).value = size ? `${figure(size)} ${unit.replace("um", "µm")}²` : "any";
  });
}

function showRules() {
  const { objects, work, draft } = state;
  byId("rules").hidden = !work.model.version || !work.images.length;
  byId("rule-fields").disabled = !objects;
  byId("border").value = work.model.border;
  byId("slices").hidden = work.perSlice === null;
  byId("slices").value = work.perSlice ? "apart" : "";
  byId("reset-threshold").hidden = work.minScore === null;
  if (!objects) for (const id of ["threshold-shown", "histogram"]) byId(id).replaceChildren();
  if (!objects || !byId("rules").open) return;
  const score = draft?.score ?? work.minScore ?? Math.min(...objects.thresholds);
  if (!draft) byId("threshold").min = Math.ceil(100 * objects.floor) / 100;
  byId("threshold").value = score;
  byId("threshold-shown").value = `${score.toFixed(2)}: ${figure(shown().marks.length)} here`;
  showHistogram();
}

// A slider's effect is shown until the result that has it arrives.
async function commit(type, fields) {
  const { draft } = state;
  await edit(type, fields);
  if (state.draft === draft) change({ draft: { ...draft, saved: true } });
}

function dropDraft() {
  const row = currentRow();
  const arrived = row?.current && (row.result ?? undefined) === state.objects?.result;
  if (state.draft?.saved && arrived) change({ draft: null });
}

export function startRules() {
  const draft = (fields) => change({ draft: { ...state.draft, ...fields, saved: false } });
  byId("threshold").oninput = ({ target }) => draft({ score: target.valueAsNumber });
  byId("threshold").onchange = () => commit("threshold", { score: state.draft.score });
  byId("reset-threshold").onclick = () => edit("threshold");
  LIMITS.forEach((name, end) => {
    byId(name).oninput = ({ target: { valueAsNumber: share } }) => {
      const area = share === end ? 0 : inUnits(share * widest())[0] / (scale()?.length ?? 1) ** 2;
      draft({ limits: limits().with(end, area) });
    };
    byId(name).onchange = () => {
      const [size, unit] = inUnits(limits()[end]);
      commit("count", { rules: { [name]: size ? (scale() ? `${size}${unit}2` : size) : null } });
    };
  });
  byId("border").onchange = ({ target }) => edit("count", { rules: { border: target.value } });
  byId("slices").onchange = ({ target }) => edit("slices", { apart: Boolean(target.value) });
  byId("rules").ontoggle = showRules;
  watch(["work", "objects", "draft"], dropDraft);
  watch(["work", "objects", "unsent", "draft", "facts"], showRules);
}
