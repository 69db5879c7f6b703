// A histogram of any column by group, and a scatter of two, with the gates drawn. Both are SVG.

import { byId, element, figure } from "../dom.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [560, 360, 64, 430, 24, 312];
const BINS = 30;
const MOST_POINTS = 5000; // More would make the page, and a saved file, slow.
const MOST_NAMED = 16; // Groups that the legend has room for.

const data = JSON.parse(byId("plotted")?.textContent ?? "null");

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// XML has no way to write a control character.
const text = (x, y, words, more = {}) =>
  shape("text", { x, y, "text-anchor": "middle", ...more }, words.replace(/\p{Cc}/gu, " "));
const line = (points, more = {}) =>
  shape("polyline", { points: points.join(" "), fill: "none", stroke: "#000", ...more });
const short = (number) => String(Number(number.toPrecision(6)));

// Returns a function from values to places, over round limits that hold all the values.
function scale(values, from, to) {
  let [low, high] = values.reduce(
    ([least, most], value) => [Math.min(least, value), Math.max(most, value)], [Infinity, -Infinity]);
  if (!values.length) [low, high] = [0, 1];
  const room = Math.max(Math.abs(low) * 1e-3, 0.5);
  if (high - low <= 1e-5 * Math.abs(low)) [low, high] = [low - room, high + room];
  const power = 10 ** Math.floor(Math.log10((high - low) / 6));
  const step = power * [1, 2, 5, 10].find((factor) => 6 * factor * power >= high - low);
  const [first, last] = [Math.floor(low / step), Math.ceil(high / step)];
  const ticks = Array.from({ length: last - first + 1 }, (_, i) => (first + i) * step);
  const place = (value) => from + ((to - from) * (value / step - first)) / (last - first);
  return Object.assign((value) => Number(place(value).toFixed(2)), { ticks });
}

// The values at which the gates cut a column, each with its gate's name and sign.
const cuts = (column) => data.gates.flatMap(([name, conditions]) =>
  conditions.filter(([own]) => own === column).map(([, sign, value]) => ({ name, sign, value })));

function plot(x, y, xName, yName, marks, shown, all) {
  const dashed = { "stroke-dasharray": "5 4", class: "gate" };
  const named = ({ name, sign, value }) => `${name} ${sign} ${short(value)}`;
  const legend = data.groups.filter(([name]) => name).slice(0, MOST_NAMED);
  const size = { width: WIDTH, height: HEIGHT, viewBox: `0 0 ${WIDTH} ${HEIGHT}` };
  return shape("svg", { ...size, "font-family": "sans-serif", "font-size": 12, role: "img" },
    shape("rect", { width: WIDTH, height: HEIGHT, fill: "#fff" }),
    ...marks,
    line([[LEFT, TOP], [LEFT, BOTTOM], [RIGHT, BOTTOM]]),
    ...x.ticks.flatMap((tick) => [
      line([[x(tick), BOTTOM], [x(tick), BOTTOM + 4]]), text(x(tick), BOTTOM + 17, short(tick))]),
    ...y.ticks.flatMap((tick) => [
      line([[LEFT - 4, y(tick)], [LEFT, y(tick)]]),
      text(LEFT - 7, y(tick) + 4, short(tick), { "text-anchor": "end" })]),
    text((LEFT + RIGHT) / 2, HEIGHT - 10, xName),
    text(-(TOP + BOTTOM) / 2, 13, yName, { transform: "rotate(-90)" }),
    ...cuts(xName).flatMap((cut) => [
      line([[x(cut.value), TOP], [x(cut.value), BOTTOM]], dashed),
      text(x(cut.value), TOP - 6, named(cut))]),
    ...cuts(yName).flatMap((cut) => [
      line([[LEFT, y(cut.value)], [RIGHT, y(cut.value)]], dashed),
      text(LEFT + 5, y(cut.value) - 5, named(cut), { "text-anchor": "start" })]),
    ...legend.flatMap(([name, fill], row) => [
      shape("circle", { cx: RIGHT + 18, cy: TOP + 17 * row + 4, r: 4, fill }),
      text(RIGHT + 27, TOP + 17 * row + 8, name, { "text-anchor": "start" })]),
    text(WIDTH - 6, HEIGHT - 10, `${all ? "n =" : "a sample of"} ${figure(shown)}`,
      { "text-anchor": "end", fill: "#555" }));
}

const withCuts = (values, name) => [...values, ...cuts(name).map(({ value }) => value)];

// Each group's bars add up to 100%, so that groups of any size can be compared.
function histogram({ groups, columns, whole }, rows, name) {
  const known = rows.filter((row) => Number.isFinite(columns.get(name)[row]));
  const x = scale(withCuts(known.map((row) => columns.get(name)[row]), name), LEFT, RIGHT);
  const [width, counts] = [(RIGHT - LEFT) / BINS, data.groups.map(() => Array(BINS).fill(0))];
  for (const row of known) {
    const bin = Math.floor((x(columns.get(name)[row]) - LEFT) / width);
    counts[groups[row]][Math.min(Math.max(bin, 0), BINS - 1)] += 1;
  }
  const shares = counts.map((own) => {
    const total = own.reduce((sum, count) => sum + count);
    return total ? own.map((count) => (100 * count) / total) : [];
  });
  const y = scale([0, ...shares.flat()], BOTTOM, TOP);
  const marks = shares.map((own, group) => {
    const steps = own.flatMap((share, bin) => [bin, bin + 1].map((end) =>
      [(LEFT + end * width).toFixed(2), y(share)]));
    const [, colour] = data.groups[group];
    const paint = { stroke: colour, "stroke-width": 1.5, fill: colour, "fill-opacity": 0.15 };
    return line([[LEFT, BOTTOM], ...steps, [RIGHT, BOTTOM]], { ...paint, class: "group" });
  });
  return plot(x, y, name, "% of objects", marks, known.length, whole);
}

function scatter({ groups, columns, whole }, rows, ...names) {
  const [across, up] = names.map((name) => columns.get(name));
  const known = rows.filter((row) => Number.isFinite(across[row]) && Number.isFinite(up[row]));
  const step = Math.ceil(known.length / MOST_POINTS);
  // The order is mixed, or the last group would hide the others.
  const mixed = (row) => (row * 0.618034) % 1;
  const shown = known.filter((_, index) => index % step === 0).sort((a, b) => mixed(a) - mixed(b));
  const x = scale(withCuts(shown.map((row) => across[row]), names[0]), LEFT, RIGHT);
  const y = scale(withCuts(shown.map((row) => up[row]), names[1]), BOTTOM, TOP);
  const dots = shown.map((row) =>
    shape("circle", { cx: x(across[row]), cy: y(up[row]), r: 2, fill: data.groups[groups[row]][1] }));
  const marks = [shape("g", { "fill-opacity": 0.6, class: "points" }, ...dots)];
  return plot(x, y, ...names, marks, shown.length, whole && step <= 1);
}

function unpacked() {
  const bytes = Uint8Array.from(atob(data.values), (letter) => letter.charCodeAt(0));
  const values = new Float32Array(bytes.buffer);
  const count = values.length / (data.columns.length + 2);
  const [groups, kinds, ...rest] = Array.from({ length: data.columns.length + 2 },
    (_, column) => values.subarray(column * count, (column + 1) * count));
  const columns = new Map(data.columns.map((name, column) => [name, rest[column]]));
  return { groups, kinds, columns, whole: count === data.total };
}

function show(id, svg) {
  byId(id).querySelector(".drawing").replaceChildren(svg);
  const link = byId(id).querySelector("a");
  URL.revokeObjectURL(link.href);
  const file = new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
  link.href = URL.createObjectURL(file);
}

export function startPlots() {
  if (!data) return;
  const table = unpacked();
  const gated = data.gates.flatMap(([, conditions]) => conditions.map(([column]) => column));
  const [first, second] = new Set([...gated, "area", "mean_0", "score"].filter((name) =>
    table.columns.has(name)));
  const choices = { "histogram-of": first, "scatter-x": first, "scatter-y": second };
  for (const [id, value] of Object.entries(choices)) {
    byId(id).append(...data.columns.map((name) => element("option", { value: name }, name)));
    byId(id).value = value;
  }
  byId("plot-kind").append(...data.kinds.map((kind, value) => element("option", { value }, kind)));
  byId("plot-kind").hidden = data.kinds.length < 2;
  function draw() {
    const kind = Number(byId("plot-kind").value);
    const rows = [...table.kinds.keys()].filter((row) => kind < 0 || table.kinds[row] === kind);
    show("histogram-plot", histogram(table, rows, byId("histogram-of").value));
    show("scatter-plot", scatter(table, rows, byId("scatter-x").value, byId("scatter-y").value));
  }
  byId("plots").onchange = draw;
  draw();
}
