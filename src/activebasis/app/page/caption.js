// The line under the image: its name and count, and marking it as checked or leaving it out.

import { byId, figure, once, plural } from "../../pictures/page/dom.js";
import { currentRow, editsAwaited, shown } from "./derived.js";
import { boxOf } from "./replace.js";
import { edit } from "./server.js";
import { state, watch } from "./state.js";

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

function toggleCheck() {
  const { image, objects } = state;
  if (isChecked()) return edit("uncheck", { image });
  // What only a rule leaves out is an object all the same.
  const [{ region, rings }, marks] = [objects, objects.marks.concat(objects.leftOut)];
  const labels = { boxes: marks.map(boxOf), kinds: marks.map(({ kind }) => kind) };
  edit("check", { image, region, ...labels, edges: Array.isArray(region) ? undefined : rings });
}

function showCaption() {
  const row = currentRow();
  const checked = isChecked();
  byId("image-name").textContent = row?.name.split("/").at(-1) ?? "";
  byId("image-name").title = row?.name ?? "";
  const { marks, leftOut } = shown();
  const ruled = leftOut.length ? `; ${figure(leftOut.length)} more left out by the rules` : "";
  const unsure = row?.concern && !editsAwaited().length ? "?" : "";
  const count = `${plural(marks.length, "object")}${unsure}${ruled}`;
  byId("image-count").textContent = state.objects && state.tool !== "audit" ? count : "";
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
  byId("check").onclick = once(toggleCheck);
  byId("omit").onclick = once(() => edit("omit", { image: state.image }));
  watch(["work", "objects", "unsent", "image", "draft", "tool"], showCaption);
}
