// The counts of the run, of each template and of each image.

import {
  byId, element, figure, plural, shellWord, showCommand, showOverflow, tally,
} from "../dom.js";
import { change, isEnabled, kinds, onChange, pages, run, state } from "./state.js";

const templateRows = [...document.querySelectorAll("#templates label")];

function byKind(marks) {
  const ofKind = tally(marks, (mark) => mark.kind);
  const shown = kinds.filter((kind) => isEnabled({ kind }));
  return shown.map((kind) => `${kind}: ${figure(ofKind(kind))}`).join(" · ");
}

const countedIn = (page) => page.marks.filter((mark) => mark.counted && isEnabled(mark));

function showRun() {
  const images = plural(pages.length, "image");
  byId("summary").textContent = `${plural(state.counted.length, "object")} in ${images}`;
  byId("kinds").textContent = byKind(state.counted);
  const ofTemplate = tally(state.counted, (mark) => mark.template);
  templateRows.forEach((row, index) => {
    row.querySelector(".all").value = figure(ofTemplate(index));
    row.querySelector("input").checked = isEnabled(run.templates[index]);
  });
  const ofPage = tally(state.counted, (mark) => mark.page);
  for (const page of pages) {
    if (page.count !== ofPage(page)) page.row.lastChild.value = figure(page.count = ofPage(page));
  }
  const flags = state.dropped.map((kind) => `--drop ${shellWord(kind)}`).join(" ");
  showCommand("drop-flag", flags && `activebasis kinds model.json ${flags} --out fewer.json`);
  byId("drop-caveat").hidden = !flags;
}

function showPage() {
  const own = countedIn(state.page);
  const ofTemplate = tally(own, (mark) => mark.template);
  templateRows.forEach((row, index) => {
    row.querySelector(".here").value = figure(ofTemplate(index));
  });
  byId("page-name").textContent = state.page.title;
  byId("page-counts").textContent = byKind(own);
  byId("pages").querySelector("[aria-current]")?.removeAttribute("aria-current");
  state.page.row.ariaCurrent = "true";
}

function showKindsOfEveryPage() {
  for (const page of pages) page.row.querySelector("small").textContent = byKind(countedIn(page));
}

function stepThroughPages(event) {
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  const listed = pages.filter((page) => !page.row.hidden);
  const page = step && listed[listed.indexOf(state.page) + step];
  if (!page) return;
  event.preventDefault();
  page.row.focus();
  change({ page, box: null });
}

export function startCounts() {
  for (const page of pages) {
    const name = element("span", { className: "one-line" }, page.title);
    const properties = { title: page.title, onclick: () => change({ page, box: null }) };
    page.row = element("button", properties, name, element("small"), element("output"));
    byId("pages").append(page.row);
  }
  byId("pages").onkeydown = stepThroughPages;
  byId("filter").oninput = ({ target }) => {
    const wanted = target.value.toLowerCase();
    for (const page of pages) page.row.hidden = !page.title.toLowerCase().includes(wanted);
  };
  // A model drops whole kinds, so the templates of a kind are ticked together.
  templateRows.forEach((row, index) => {
    const { kind } = run.templates[index];
    row.onchange = ({ target }) => {
      const others = state.dropped.filter((other) => other !== kind);
      change({ dropped: target.checked ? others : [...others, kind] });
    };
  });
  byId("image-count").textContent = figure(pages.length);
  document.querySelectorAll(".scroll").forEach(showOverflow);
  addEventListener("beforeprint", showKindsOfEveryPage);
  onChange((recounted) => {
    if (recounted) showRun();
    if (state.page) showPage();
  });
}
