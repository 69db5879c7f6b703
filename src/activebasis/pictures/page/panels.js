// Everything that follows the threshold: counts, the histogram and the closest calls.

const BINS = 50;
const CROP_SIDE = 96;
const SETTLE_MS = 120; // Crops need decoding, so they wait until the slider rests.

const templateRows = [...document.querySelectorAll("#templates label")];
const runThreshold = run.minScore ?? thresholdOfModel();
const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
let cropTimer;

// The templates' least threshold if it explains every verdict, or else the weakest accepted score.
function thresholdOfModel() {
  const least = Math.min(1, ...run.templates.map(({ threshold }) => threshold));
  const agrees = marks.every((mark) => mark.accepted === mark.score >= least);
  return agrees ? least : (marks.findLast((mark) => mark.accepted)?.score ?? 1);
}

function tally(items, keyOf) {
  const counts = new Map();
  for (const item of items) counts.set(keyOf(item), (counts.get(keyOf(item)) ?? 0) + 1);
  return (key) => counts.get(key) ?? 0;
}

function showCounts(counted) {
  const ofPage = tally(counted, (mark) => mark.page);
  const ofTemplate = tally(counted, (mark) => mark.template);
  const ofKind = tally(counted, (mark) => run.templates[mark.template].kind);
  const kinds = [...new Set(run.templates.map(({ kind }) => kind))];
  const images = plural(pages.length, "image");
  byId("summary").textContent = `${plural(counted.length, "object")} in ${images}`;
  byId("kinds").textContent = kinds.map((kind) => `${kind}: ${ofKind(kind)}`).join(" · ");
  templateRows.forEach((row, index) => (row.querySelector("output").value = ofTemplate(index)));
  for (const page of pages) {
    if (page.count !== ofPage(page)) page.row.lastChild.value = page.count = ofPage(page);
  }
}

// Heights go as the square root, so that a few doubtful matches show beside thousands of sure ones.
function showHistogram(enabled, counted) {
  const binOf = (mark) => Math.min(Math.floor(mark.score * BINS), BINS - 1);
  const [all, accepted] = [tally(enabled, binOf), tally(counted, binOf)];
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

function showThreshold() {
  const asRun = state.minScore === null;
  byId("threshold").value = state.minScore ?? runThreshold;
  byId("reset").disabled = asRun;
  byId("score-hint").hidden = !asRun;
  byId("score-caveat").hidden = asRun || state.minScore >= runThreshold;
  showFlag("score-flag", asRun ? "" : `--min-score ${state.minScore}`);
}

function cropButton(mark, bitmaps) {
  const crop = element("canvas");
  const zoom = CROP_SIDE / (run.cropMargin * mark.size);
  const context = aim(crop, { ...mark, zoom }, CROP_SIDE, CROP_SIDE);
  const picture = mark.crop ?? mark.page.thumbnail;
  if (!bitmaps.has(picture)) bitmaps.set(picture, decode(picture));
  bitmaps.get(picture).then((bitmap) => {
    context.drawImage(bitmap, ...picture.box);
    drawMarks(context, [mark], "box", zoom);
  });
  const { kind, colour } = run.templates[mark.template];
  const dot = element("span", { style: `color: ${colour}` }, "● ");
  const properties = { title: `${kind} in ${mark.page.title}`, onclick: () => showMark(mark) };
  return element("button", properties, crop, dot, mark.score.toFixed(3));
}

function showCloseCalls(enabled, counted) {
  const bitmaps = new Map();
  const show = (id, chosen) =>
    byId(id).replaceChildren(...chosen.map((mark) => cropButton(mark, bitmaps)));
  show("weakest", counted.slice(-run.closeCalls).reverse());
  show("strongest", enabled.filter((mark) => !passes(mark)).slice(0, run.closeCalls));
}

function update() {
  const enabled = marks.filter(isEnabled);
  const counted = enabled.filter(passes);
  showCounts(counted);
  showHistogram(enabled, counted);
  showThreshold();
  drawView();
  clearTimeout(cropTimer);
  cropTimer = setTimeout(showCloseCalls, SETTLE_MS, enabled, counted);
}

function startPanels() {
  for (const page of pages) {
    const cells = [element("span", {}, page.title), element("output")];
    page.row = element("button", { title: page.title, onclick: () => showPage(page) }, ...cells);
    byId("pages").append(page.row);
  }
  byId("pages").onkeydown = (event) => {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    const listed = pages.filter((page) => !page.row.hidden);
    const next = step && listed[listed.indexOf(state.page) + step];
    if (!next) return;
    event.preventDefault();
    next.row.focus();
    showPage(next);
  };
  byId("filter").oninput = ({ target }) => {
    const wanted = target.value.toLowerCase();
    for (const page of pages) page.row.hidden = !page.title.toLowerCase().includes(wanted);
  };
  byId("templates").onchange = () => {
    state.enabled = templateRows.map((row) => row.querySelector("input").checked);
    update();
  };
  const setMinScore = (score) => {
    state.minScore = score;
    update();
  };
  byId("threshold").oninput = ({ target }) => setMinScore(target.valueAsNumber);
  byId("reset").onclick = () => setMinScore(null);
  update();
}

startPanels();
if (pages.length) startViewer();
else byId("viewer").hidden = true;
