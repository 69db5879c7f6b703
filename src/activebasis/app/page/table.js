// The counts by image and kind, and the images that are left out.

import { byId, element, figure, once, plural, swatch } from "../../pictures/page/dom.js";
import { rowOf, sum, total } from "./derived.js";
import { edit, showImage } from "./server.js";
import { change, list, state, watch } from "./state.js";

const DOUBTFUL_SHARE = 0.1; // Of an image's count. From here its doubt is shown in colour.

const lines = new Map(); // Each image's <tr>, which is filled anew only if its content changes.
let listed = []; // The keys, in the order shown.

const doubt = (row) =>
  row.checked || !row.result ? -1 : (row.doubtful + 1) / (total(row.counts) + 1);
const lessSure = (a, b) =>
  (b.failed ?? 0) - (a.failed ?? 0) || Boolean(b.concern) - Boolean(a.concern) || doubt(b) - doubt(a);
const cell = (text, properties) => element("td", properties, text);
const countOf = (row, kind) => (Object.hasOwn(row.counts ?? {}, kind) ? row.counts[kind] : null);

const totalCells = (kinds, text) => (kinds.length > 1 ? [cell(text, { className: "total" })] : []);

// Names are shown without the folders that they all share.
function sharedFolder(rows) {
  let folder = rows[0]?.name.replace(/[^/]*$/, "") ?? "";
  while (!rows.every(({ name }) => name.startsWith(folder))) folder = folder.replace(/[^/]*\/$/, "");
  return folder;
}

function statusCell(row) {
  if (row.problem) return cell("⚠", { className: "problem", title: row.problem });
  if (row.failed) return cell(`${figure(row.failed)} failed`, { className: "problem" });
  if (row.checked) return cell("✓", { className: "checked", title: "Checked" });
  if (!row.result) return cell("");
  if (row.concern) return cell("unsure", { className: "doubtful", title: row.concern });
  if (row.failed === 0 && total(row.counts)) return cell("pass", { className: "checked" });
  const many = row.doubtful >= DOUBTFUL_SHARE * (total(row.counts) + 1);
  return cell(figure(row.doubtful), { className: many ? "doubtful" : "" });
}

function newLine({ key }) {
  const button = element("button", { className: "one-line", tabIndex: -1 });
  return element("tr", { onclick: () => showImage(key) }, element("th", { scope: "row" }, button));
}

function lineOf(row, kinds, folder) {
  if (!lines.has(row.key)) lines.set(row.key, newLine(row));
  const line = lines.get(row.key);
  const counts = kinds.map(({ name }) => countOf(row, name));
  const { result, doubtful, failed, checked, problem, concern, name } = row;
  const content = JSON.stringify([counts, !result, doubtful, failed, checked, problem, concern, folder, name]);
  line.classList.toggle("stale", !row.current);
  if (line.content === content) return line;
  line.content = content;
  Object.assign(line.querySelector("button"), {
    textContent: row.name.slice(folder.length),
    title: row.name,
  });
  while (line.cells.length > 1) line.deleteCell(-1);
  const unknown = problem ? "" : "…";
  const shown = (n) => (n === null ? unknown : `${figure(n)}${concern && !total(row.counts) ? "?" : ""}`);
  const all = totalCells(kinds, shown(result ? total(row.counts) : null));
  line.append(...all, ...counts.map((n) => cell(shown(n))), statusCell(row));
  return line;
}

function showHead(rows, kinds) {
  const heading = (title, ...content) => element("th", { scope: "col", title }, ...content);
  const label = (name, colour) => element("div", { className: "one-line" }, swatch(colour), name);
  const names = kinds.map(({ name, colour }) => heading(name, label(name, colour)));
  const judged = rows.some(({ failed }) => Number.isInteger(failed));
  const doubts = heading("Matches near the threshold", kinds.length && !judged ? "doubt" : "");
  const sums = kinds.map(({ name }) => cell(figure(sum(rows, (row) => countOf(row, name)))));
  const all = totalCells(kinds, figure(sum(rows, (row) => total(row.counts))));
  byId("table").classList.toggle("many", kinds.length > 1); // Their names stand on end, to fit.
  byId("table").tHead.hidden = !kinds.length || !rows.length;
  byId("table").tHead.replaceChildren(
    element("tr", {}, heading("", ""), ...all.map(() => heading("All kinds", "total")), ...names, doubts),
    element("tr", { id: "totals" }, cell("All"), ...all, ...sums, cell("")),
  );
}

function showTable() {
  const { images, model: { kinds } } = state.work;
  const [wanted, folder] = [state.filter.toLowerCase(), sharedFolder(images)];
  const rows = images.filter(({ name }) => name.slice(folder.length).toLowerCase().includes(wanted));
  if (state.order === "doubt") rows.sort(lessSure);
  showHead(rows, kinds);
  byId("listing").hidden = images.length < 2 && !wanted;
  const ordered = rows.map((row) => lineOf(row, kinds, folder));
  if (`${listed}` === `${rows.map(({ key }) => key)}`) return;
  listed = rows.map(({ key }) => key);
  const focused = document.activeElement;
  byId("table").tBodies[0].replaceChildren(...ordered);
  focused?.focus({ preventScroll: true });
}

function showCurrent() {
  const [before, line] = [byId("table").querySelector("[aria-current]"), lines.get(state.image)];
  if (before === line) return;
  for (const other of lines.values()) {
    other.ariaCurrent = other === line ? "true" : null;
    other.querySelector("button").tabIndex = other === line ? 0 : -1;
  }
  const { scrollX, scrollY } = window;
  line?.querySelector("button").scrollIntoView({ block: "nearest" });
  scrollTo(scrollX, scrollY); // On a narrow screen the list is below the image, which stays in view.
}

export function stepImage(step) {
  const next = listed[listed.indexOf(state.image) + step];
  if (next) showImage(next);
  return next;
}

// When the image is left out, the one that takes its place in the list is shown.
function keepAnImage(place) {
  const { images } = state.work;
  if (rowOf(state.work, state.image) || (!images.length && !state.image)) return;
  showImage(listed[Math.min(Math.max(place, 0), listed.length - 1)] ?? images[0]?.key ?? "");
}

function showOmitted() {
  const { omitted } = state.work;
  byId("omitted").hidden = !omitted.length;
  byId("omitted").firstChild.textContent = `${plural(omitted.length, "image")} left out`;
  list("omitted-list", omitted, ({ key, name }) => {
    const onclick = once(() => edit("omit", { image: key, back: true }));
    const back = element("button", { ariaLabel: `Bring back ${name}`, onclick }, "Bring back");
    return element("p", {}, element("span", { className: "one-line", title: name }, name.split("/").at(-1)), back);
  });
}

export function startTable() {
  byId("filter").oninput = ({ target }) => change({ filter: target.value });
  byId("order").onchange = ({ target }) => change({ order: target.value });
  byId("table").onkeydown = (event) => {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    lines.get(stepImage(step))?.querySelector("button").focus();
  };
  watch(["work", "filter", "order"], () => {
    const place = listed.indexOf(state.image);
    showTable();
    keepAnImage(place);
  });
  watch(["work", "image", "filter"], showCurrent);
  watch(["work"], showOmitted);
}
