// The line under the image: its name and count, and marking it as checked or leaving it out.

import { byId, figure, once, plural } from "../../pictures/page/dom.js";
import { currentRow, editsAwaited, isExact, shown } from "./derived.js";
import { boxOf } from "./replace.js";
import { edit } from "./server.js";
import { state, watch } from "./state.js";

// The button's text and title, before and after it is pressed.
const CHECK = [
  ["Mark as checked", "These are all its objects: fix its count, and learn from it (C)"],
  ["✓ Checked", "Let the model find more here (C)"],
];
const GOOD = [["All are good", "Learn from every whole part that is shown (C)"], ["✓ Taught as good", ""]];

function isChecked() {
  const last = state.unsent.findLast(
    ({ type, image }) => image === state.image && type.endsWith("check"),
  );
  return last ? last.type === "check" : Boolean(currentRow()?.checked);
}

// What is checked is what is shown, so that must not be about to change by the person's own edits.
function canCheck() {
  const row = currentRow();
  const settled = row?.age < state.work.steps && !editsAwaited().length && !state.draft;
  return Boolean(state.objects) && settled && `${row.region}` === `${state.objects.region}`;
}

function isWhole(mark) {
  const [[left, top, width, height], [rows, columns]] = [boxOf(mark), state.objects.shape];
  return Math.min(left, top, columns - left - width, rows - top - height) >= 0;
}

// What only a rule leaves out is an object all the same, but may be no good part.
const toCheck = () => (isExact() ? shown().marks.filter(isWhole) : shown().all);

function toggleCheck() {
  const { image, objects } = state;
  if (isChecked()) return edit("uncheck", { image });
  const [{ region, rings }, marks] = [objects, toCheck()];
  const labels = { boxes: marks.map(boxOf), kinds: marks.map(({ kind }) => kind) };
  edit("check", { image, region, ...labels, edges: Array.isArray(region) ? undefined : rings });
}

function showCaption() {
  const row = currentRow();
  const checked = isChecked();
  byId("image-name").textContent = row?.name.split("/").at(-1) ?? "";
  byId("image-name").title = row?.name ?? "";
  const { marks, leftOut } = shown();
  const elsewhere = leftOut.filter(({ why }) => why.endsWith("slice")).length;
  const others = [
    [marks.filter(({ fault }) => fault).length, "failed"],
    [elsewhere, "more counted in other slices"],
    [leftOut.length - elsewhere, "more left out by the rules"],
  ].map(([count, words]) => (count ? `; ${figure(count)} ${words}` : ""));
  const unsure = row?.concern && !editsAwaited().length ? "?" : "";
  const count = `${plural(marks.length, "object")}${unsure}${others.join("")}`;
  byId("image-count").textContent = state.objects && state.tool !== "audit" ? count : "";
  byId("omit").hidden = !row;
  const [textContent, title] = (isExact() ? GOOD : CHECK)[Number(checked)];
  Object.assign(byId("check"), {
    hidden: !row || !state.work.model.version,
    disabled: checked ? isExact() : !canCheck() || (isExact() && !toCheck().length),
    ariaPressed: checked,
    textContent,
    title,
  });
}

export function startCaption() {
  byId("check").onclick = once(toggleCheck);
  byId("omit").onclick = once(() => edit("omit", { image: state.image }));
  watch(["work", "objects", "unsent", "image", "draft", "tool"], showCaption);
}
