// What a click or a drag on the image does.

import { byId, element } from "../../pictures/page/dom.js";
import { chosenKind, currentRow, scale } from "./derived.js";
import { askScale } from "./scale.js";
import { edit } from "./server.js";
import { change, state, watch } from "./state.js";

// A click is measured from the centre of the top-left pixel, as detections are.
const pointOf = ({ x, y }) => [x - 0.5, y - 0.5];
const mark = (fields) => edit("mark", { image: state.image, ...fields });
const regionScope = () => (byId("region-scope").value === "one" ? state.image : null);

export function remove(_, under) {
  if (under && state.work.steps) mark({ point: pointOf(under), negative: true });
}

function add(point, under) {
  const kind = chosenKind()?.name;
  mark({ point: pointOf(under && under.kind !== kind ? under : point), kind });
}

const asKind = () => (chosenKind() ? `, to count it as ${chosenKind().name}` : "");

function scaleHelp() {
  const known = scale();
  const now = known && `A pixel is ${+known.length.toPrecision(4)} ${known.unit}.`;
  return `Drag a line along something of known length. ${now?.replace("um", "µm") ?? ""}`;
}

export const TOOLS = {
  look: {
    title: "Look", key: "v",
    help: () => "Drag to pan, and scroll or pinch to zoom. Point at an object to read it.",
  },
  add: {
    title: "Add", key: "a", needsModel: true, tap: add,
    help: () => `Click a missed object, or one of another kind${asKind()}.`,
  },
  remove: {
    title: "Remove", key: "r", needsModel: true, tap: remove,
    help: () => "Click what should not be counted. A right click does this with any tool.",
  },
  box: {
    title: "Box", key: "b", shape: "box",
    drag: ({ box }) => mark({ box, kind: chosenKind()?.name }),
    help: () => `Drag a tight box around one whole object${asKind()}.`,
  },
  region: {
    title: "Region", key: "g", shape: "box",
    drag: ({ box }) => edit("region", { box, image: regionScope() }),
    help: () => "Drag a box. Only objects whose centres lie in it are counted.",
  },
  scale: {
    title: "Scale", key: "s", shape: "line", drag: ({ length }) => askScale(length), help: scaleHelp,
  },
};

const usable = (name) => Boolean(state.work.model.version) || !TOOLS[name].needsModel;

// Until one is chosen, the tool is that of the next step.
export function toolName() {
  if (state.tool && usable(state.tool)) return state.tool;
  return state.work.model.version ? "add" : "box";
}

function showTools(buttons) {
  const chosen = toolName();
  const seen = Boolean(state.facts?.columns);
  for (const [name, button] of buttons) {
    button.ariaPressed = seen && name === chosen;
    button.disabled = !seen || !usable(name);
  }
  for (const id of ["zoom-in", "zoom-out", "fit"]) byId(id).disabled = !seen;
  byId("view").dataset.tool = chosen;
  byId("tool-help").textContent = seen ? TOOLS[chosen].help() : "";
  byId("region-scope").hidden = byId("clear-region").hidden = !seen || chosen !== "region";
  byId("type-scale").hidden = byId("clear-scale").hidden = !seen || chosen !== "scale";
  byId("clear-region").disabled = !currentRow()?.region;
  byId("clear-scale").disabled = !state.work.scale;
}

export function startTools() {
  const buttons = Object.entries(TOOLS).map(([tool, { title, key }]) => {
    const properties = { id: `tool-${tool}`, title: `${title} (${key.toUpperCase()})` };
    return [tool, element("button", { ...properties, onclick: () => change({ tool }) }, title)];
  });
  byId("tools").append(...buttons.map(([, button]) => button));
  byId("clear-region").onclick = () => edit("region", { image: regionScope() });
  byId("clear-scale").onclick = () => edit("scale");
  byId("type-scale").onclick = () => askScale(null);
  watch(["work", "unsent", "tool", "kind", "newKinds", "facts"], () => showTools(buttons));
}
