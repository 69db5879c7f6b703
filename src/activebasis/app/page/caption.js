// The line under the image: its name and count, and marking it as checked or leaving it out.

import { byId, plural } from "../../pictures/page/dom.js";
import { currentRow, editsAwaited, shown } from "./derived.js";
import { edit } from "./server.js";
import { state, watch } from "./state.js";

// The upright box of an object's ellipse.
function boxOf({ x, y, width, height, tilt }) {
  const [cos, sin] = [Math.cos((tilt * Math.PI) / 180), Math.sin((tilt * Math.PI) / 180)];
  const across = Math.hypot(width * cos, height * sin);
  const down = Math.hypot(width * sin, height * cos);
  return [x - across / 2, y - down / 2, across, down].map((side) => Number(side.toFixed(2)));
}

function isChecked() {
  const last = state.unsent.findLast(
    ({ type, image }) => image === state.image && type.endsWith("check"),
  );
  return last ? last.type === "check" : Boolean(currentRow()?.checked);
}

// What is checked is what is shown, so that must not be about to change by the person's own edits.
function canCheck() {
  const row = currentRow();
  const settled = row?.age < state.work.steps && !editsAwaited().length;
  return Boolean(state.objects) && settled && `${row.region}` === `${state.objects.region}`;
}

function toggleCheck() {
  const { image, objects } = state;
  if (isChecked()) return edit("uncheck", { image });
  const { marks, region } = objects;
  edit("check", { image, region, boxes: marks.map(boxOf), kinds: marks.map(({ kind }) => kind) });
}

function showCaption() {
  const row = currentRow();
  const checked = isChecked();
  byId("image-name").textContent = row?.name.split("/").at(-1) ?? "";
  byId("image-name").title = row?.name ?? "";
  byId("image-count").textContent = state.objects ? plural(shown().marks.length, "object") : "";
  byId("omit").hidden = !row;
  Object.assign(byId("check"), {
    hidden: !row || !state.work.model.version,
    disabled: !checked && !canCheck(),
    ariaPressed: checked,
    textContent: checked ? "✓ Checked" : "Mark as checked",
    title: checked
      ? "Let the model find more here (C)"
      : "These are all its objects: fix its count, and learn from it (C)",
  });
}

export function startCaption() {
  byId("check").onclick = toggleCheck;
  byId("omit").onclick = () => edit("omit", { image: state.image });
  watch(["work", "objects", "unsent", "image"], showCaption);
}
