// One page, to zoom, pan, point at and drag a box on.

const ZOOMS = [0.5, 40]; // From half the zoom that fits the page, to 40 screen pixels for one.
const FOCUS_SIZES = 5; // A clicked match is shown in a view this many times its size.

const canvas = byId("view");
const view = { x: 0, y: 0, zoom: 1, fitted: true, bitmap: null, box: null, drag: null };

const drawView = oncePerFrame(() => {
  const { clientWidth: width, clientHeight: height } = canvas;
  const context = aim(canvas, view, width, height);
  if (!view.bitmap) return;
  context.drawImage(view.bitmap, ...state.page.thumbnail.box);
  const inView = ({ x, y, size }) =>
    Math.abs(x - view.x) < width / view.zoom / 2 + size &&
    Math.abs(y - view.y) < height / view.zoom / 2 + size;
  drawMarks(context, shownMarks().filter(inView).reverse(), byId("style").value, view.zoom);
  if (!view.box) return;
  for (const [colour, lineWidth] of [["#000", 4], ["#fff", 2]]) {
    Object.assign(context, { strokeStyle: colour, lineWidth: lineWidth / view.zoom });
    context.strokeRect(...view.box);
  }
});

function shownMarks() {
  const rejectedToo = byId("show-rejected").checked;
  return state.page.marks.filter((mark) => isEnabled(mark) && (rejectedToo || passes(mark)));
}

function fittingZoom() {
  const [, , columns, rows] = state.page.thumbnail.box;
  return Math.min(canvas.clientWidth / columns, canvas.clientHeight / rows);
}

// The view changes at once, since the pointer may be read before the next frame is drawn.
function fitView() {
  const [, , columns, rows] = state.page.thumbnail.box;
  Object.assign(view, { x: columns / 2, y: rows / 2, zoom: fittingZoom(), fitted: true });
}

async function showPage(page) {
  state.page.row.ariaCurrent = "false";
  page.row.ariaCurrent = "true";
  state.page = page;
  byId("page-name").textContent = page.title;
  view.bitmap = null;
  setBox(null);
  fitView();
  const bitmap = await decode(page.thumbnail);
  if (state.page === page) view.bitmap = bitmap;
  drawView();
}

function showMark(mark) {
  showPage(mark.page);
  const zoom = Math.min(canvas.clientWidth, canvas.clientHeight) / (FOCUS_SIZES * mark.size);
  Object.assign(view, { x: mark.x, y: mark.y, zoom, fitted: false });
  if (!passes(mark)) byId("show-rejected").checked = true;
  canvas.scrollIntoView({ block: "nearest" });
}

function pointOf(event) {
  const { left, top, width, height } = canvas.getBoundingClientRect();
  return {
    x: view.x + (event.clientX - left - width / 2) / view.zoom,
    y: view.y + (event.clientY - top - height / 2) / view.zoom,
  };
}

function panBy(dx, dy) {
  Object.assign(view, { x: view.x + dx, y: view.y + dy, fitted: false });
}

function zoomBy(factor, fixed = { ...view }) {
  const zoom = Math.max(Math.min(view.zoom * factor, ZOOMS[1]), ZOOMS[0] * fittingZoom());
  view.x = fixed.x + ((view.x - fixed.x) * view.zoom) / zoom;
  view.y = fixed.y + ((view.y - fixed.y) * view.zoom) / zoom;
  Object.assign(view, { zoom, fitted: false });
  drawView();
}

function boxBetween(from, to) {
  const [, , columns, rows] = state.page.thumbnail.box;
  const span = (ends, limit) =>
    ends.map((end) => Math.round(Math.min(Math.max(end, 0), limit))).sort((a, b) => a - b);
  const [left, right] = span([from.x, to.x], columns);
  const [top, bottom] = span([from.y, to.y], rows);
  return right > left && bottom > top ? [left, top, right - left, bottom - top] : null;
}

function setBox(box) {
  view.box = box;
  const stacked = pages.some(({ name, page }) => page && name === state.page.name);
  const file = stacked ? `${state.page.name}#${state.page.page}` : state.page.name;
  showFlag("example-flag", box && `--example ${shellWord(`${file}:${box.join(",")}`)}`);
}

function describe(point) {
  const distance = (mark) => Math.hypot(mark.x - point.x, mark.y - point.y);
  const [mark] = shownMarks()
    .filter((mark) => distance(mark) < mark.size / 2)
    .sort((a, b) => distance(a) - distance(b));
  const place = `x ${Math.floor(point.x)}, y ${Math.floor(point.y)}`;
  if (!mark) return place;
  const what = `${run.templates[mark.template].kind}, score ${mark.score.toFixed(3)}`;
  return `${place}: ${what}, ${mark.width} × ${mark.height} px${passes(mark) ? "" : ", rejected"}`;
}

function startViewer() {
  const help = byId("pointer").textContent;
  canvas.onpointerdown = (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    view.drag = { from: pointOf(event), boxing: event.shiftKey || byId("boxing").checked };
    if (view.drag.boxing) setBox(null);
    drawView();
  };
  canvas.onpointermove = (event) => {
    const point = pointOf(event);
    byId("pointer").textContent = describe(point);
    if (!view.drag) return;
    const { from, boxing } = view.drag;
    if (boxing) setBox(boxBetween(from, point));
    else panBy(from.x - point.x, from.y - point.y);
    drawView();
  };
  canvas.onpointerup = canvas.onpointercancel = () => (view.drag = null);
  canvas.onpointerleave = () => (byId("pointer").textContent = help);
  canvas.onwheel = (event) => {
    event.preventDefault();
    zoomBy(2 ** (-event.deltaY / 300), pointOf(event));
  };
  byId("zoom-in").onclick = () => zoomBy(1.5);
  byId("zoom-out").onclick = () => zoomBy(1 / 1.5);
  byId("fit").onclick = () => {
    fitView();
    drawView();
  };
  byId("style").onchange = byId("show-rejected").onchange = drawView;
  new ResizeObserver(() => {
    if (view.fitted) fitView();
    drawView();
  }).observe(canvas);
  showPage(state.page);
}
