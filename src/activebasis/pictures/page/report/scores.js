// The histogram of scores, and the line that tries another threshold.

import { byId, element, plural, showCommand, tally } from "../dom.js";
import { change, onChange, pages, runThreshold, state } from "./state.js";

const BINS = 50;
const LEAST_TITLED = 0.2; // Share of the histogram's width that "not kept" needs.

// Below this score, some image has matches that the report does not hold.
const floor = pages.reduce((most, page) => Math.max(most, page.floor ?? runThreshold), 0);

// Heights go as the square root, so that a few doubtful matches show beside thousands of sure ones.
function showHistogram() {
  const binOf = (mark) => Math.min(Math.floor(mark.score * BINS), BINS - 1);
  const [all, accepted] = [tally(state.enabled, binOf), tally(state.counted, binOf)];
  const bins = [...Array(BINS).keys()];
  const tallest = Math.max(1, ...bins.map(all));
  const bars = bins.map((bin) => {
    const share = (100 * accepted(bin)) / (all(bin) || 1);
    const fill = `linear-gradient(to top, var(--accent) ${share}%, var(--rule) 0)`;
    const height = 100 * Math.sqrt(all(bin) / tallest);
    return element("div", { style: `height: ${height}%; background: ${fill}` });
  });
  byId("histogram").replaceChildren(...bars);
}

function caveat() {
  const withFlag = state.enabled.filter((mark) => mark.score >= state.minScore).length;
  const unkept = `Matches under ${floor.toFixed(3)} were not kept, so a run may find more.`;
  const lowered = `Higher thresholds are kept here. The flag lowers them, and counts ${
    plural(withFlag, "object")}.`;
  const sentences = [state.minScore < floor && unkept, withFlag !== state.counted.length && lowered];
  return sentences.filter(Boolean).join(" ");
}

function showThreshold() {
  const asRun = state.minScore === null;
  byId("threshold").value = state.minScore ?? runThreshold;
  byId("reset").disabled = asRun;
  byId("score-hint").hidden = !asRun;
  byId("score-caveat").textContent = asRun ? "" : caveat();
  showCommand("score-flag", asRun ? "" : `--min-score ${state.minScore}`);
}

export function startScores() {
  byId("unkept").style.width = `${100 * floor}%`;
  byId("unkept").hidden = !floor;
  if (floor < LEAST_TITLED) byId("unkept").textContent = "";
  byId("threshold").oninput = ({ target }) => change({ minScore: target.valueAsNumber });
  byId("reset").onclick = () => change({ minScore: null });
  // Going back to the page, a browser may put the slider where it was left, and tell no one.
  addEventListener("pageshow", () => setTimeout(showThreshold));
  onChange((recounted) => {
    if (!recounted) return;
    showHistogram();
    showThreshold();
  });
}
