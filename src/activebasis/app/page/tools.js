// What a click or a drag on the image does.
//
// A tool may have tap(point, mark, zoom), shape(from, zoom), drag(sketch, zoom) and
// paint(context, camera, sketch). Its controls are in the element NAME-options.

import { byId, element } from "../../pictures/page/dom.js";
import { AUDIT } from "./audit.js";
import { chosenKind, examples, isExact, scale } from "./derived.js";
import { DOUBTS } from "./doubts.js";
import { REGION } from "./regions.js";
import { asKind, replace } from "./replace.js";
import { exampleAt, removeSelected, SELECT } from "./select.js";
import { edit } from "./server.js";
import { change, state, watch } from "./state.js";

const DIGITS = 5; // Of a scale: more than any line is drawn to.

const mark = (fields) => edit("mark", { image: state.image, ...fields });
const hasModel = () => Boolean(state.work.model.version);
const corrects = () => hasModel() && !isExact();

export function remove(point, under, zoom) {
  if (hasModel()) return under && replace([under]);
  const example = exampleAt(point, null, zoom);
  if (example) edit("amend", { example });
}

// A click is measured from the centre of the top-left pixel, as detections are.
function add({ x, y }, under) {
  const kind = chosenKind()?.name;
  if (under && kind && under.kind !== kind) replace([under], [asKind(under, kind)]);
  else mark({ point: [x - 0.5, y - 0.5], kind });
}

// The part is named by its centre, as a click may have fallen in one of its holes.
function teachGood(point, under) {
  const { x, y } = under ?? point;
  mark({ point: [x - 0.5, y - 0.5], kind: under?.kind });
}

const named = () => (chosenKind() ? `, to count it as ${chosenKind().name}` : "");

function scaleHelp() {
  const known = scale();
  const now = known && `A pixel is ${+known.length.toPrecision(4)} ${known.unit}.`;
  return `Drag a line along something of known length. ${now?.replace("um", "µm") ?? ""}`;
}

// `pixels` is the length of the line that was drawn, or null to type a pixel's own size.
function askScale(pixels) {
  const line = pixels && `How long is this line of ${pixels.toFixed(1)} pixels?`;
  byId("scale-title").textContent = line || "How wide is one pixel?";
  byId("scale-length").value = "";
  byId("scale-dialog").onsubmit = ({ submitter }) => {
    if (!submitter.value) return;
    const length = Number((byId("scale-length").valueAsNumber / (pixels ?? 1)).toPrecision(DIGITS));
    edit("scale", { pixel_size: `${length}${byId("scale-unit").value}` });
  };
  byId("scale-dialog").showModal();
}

export const TOOLS = {
  look: {
    title: "Look", key: "v",
    help: () => "Drag to pan, and scroll or pinch to zoom. Point at an object to read it.",
  },
  add: {
    title: "Add", key: "a", usable: corrects, tap: add,
    help: () => `Click a missed object, or one of another kind${named()}.`,
  },
  good: {
    title: "Good", key: "a", usable: isExact, tap: teachGood,
    help: () => "Click parts that are good, eight or more. The others then pass or fail.",
  },
  remove: {
    title: "Remove", key: "r", usable: corrects, tap: remove,
    help: () => "Click what should not be counted. A right click does this with any tool.",
  },
  box: {
    title: "Box", key: "b", usable: () => !isExact(), shape: () => "box",
    drag: ({ box }) => mark({ box, kind: chosenKind()?.name }),
    help: () => `Drag a tight box around one whole object${named()}.`,
  },
  select: {
    title: "Select", key: "e", usable: () => corrects() || examples().length > 0, ...SELECT,
    onDelete: removeSelected,
  },
  doubts: { title: "Doubts", key: "d", usable: corrects, ...DOUBTS },
  region: { title: "Region", key: "g", ...REGION },
  scale: {
    title: "Scale", key: "s", shape: () => "line", drag: ({ length }) => askScale(length),
    help: scaleHelp,
  },
  audit: { blind: true, ...AUDIT },
};

export const usable = (name) => TOOLS[name].usable?.() ?? true;

// Until one is chosen, the tool is that of the next step.
export function toolName() {
  if (state.tool && usable(state.tool)) return state.tool;
  return ["add", "good", "box"].find(usable);
}

function showTools() {
  const chosen = toolName();
  const seen = Boolean(state.facts?.columns);
  for (const name of Object.keys(TOOLS)) {
    const [button, options] = [byId(`tool-${name}`), byId(`${name}-options`)];
    const ariaPressed = seen && name === chosen;
    if (button) Object.assign(button, { ariaPressed, disabled: !seen, hidden: !usable(name) });
    if (options) options.hidden = !ariaPressed;
  }
  for (const id of ["zoom-in", "zoom-out", "fit"]) byId(id).disabled = !seen;
  byId("view").dataset.tool = chosen;
  byId("tool-help").textContent = seen ? TOOLS[chosen].help() : "";
  byId("clear-scale").disabled = !state.work.scale;
}

export function startTools() {
  for (const [tool, { title, key }] of Object.entries(TOOLS).filter(([, { key }]) => key)) {
    const properties = { id: `tool-${tool}`, title: `${title} (${key.toUpperCase()})` };
    byId("tools").append(element("button", { ...properties, onclick: () => change({ tool }) }, title));
  }
  byId("clear-scale").onclick = () => edit("scale");
  byId("type-scale").onclick = () => askScale(null);
  watch(["work", "objects", "unsent", "tool", "kind", "newKinds", "facts"], showTools);
  watch(["selection", "stroke", "corners", "doubt", "window"], showTools);
}
