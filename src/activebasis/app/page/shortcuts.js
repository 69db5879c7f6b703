// Keys that work anywhere on the page. Those of the image itself are the viewer's.

import { byId, isTyping } from "../../pictures/page/dom.js";
import { kinds } from "./derived.js";
import { change, state } from "./state.js";
import { stepImage } from "./table.js";
import { TOOLS, usable } from "./tools.js";

const press = (id) => () => byId(id).closest("[hidden]") || byId(id).click();

const OTHERS = {
  "?": press("help"),
  c: press("check"),
  h: () => change({ marksHidden: !state.marksHidden }),
  y: press("yes"),
  x: press("no"),
  " ": press("next-window"),
  pageup: () => stepImage(-1),
  pagedown: () => stepImage(1),
};

function actionOf({ key, ctrlKey, metaKey, shiftKey, altKey, target }) {
  const letter = key.toLowerCase();
  if (altKey || (key === " " && (state.tool !== "audit" || target !== byId("view")))) return null;
  if (ctrlKey || metaKey) return { z: press(shiftKey ? "redo" : "undo"), y: press("redo") }[letter];
  const tool = Object.keys(TOOLS).find((name) => TOOLS[name].key === letter && usable(name));
  if (tool === "doubts" && state.tool === tool) return press("skip");
  if (tool) return press(`tool-${tool}`);
  const kind = /^[1-9]$/.test(key) && kinds()[key - 1]?.name;
  if (kind) return () => change({ kind });
  return OTHERS[letter];
}

export function startShortcuts() {
  byId("help").onclick = () => byId("help-dialog").showModal();
  addEventListener("keydown", (event) => {
    const action = !isTyping(event) && actionOf(event);
    if (!action) return;
    event.preventDefault();
    // A key that is held down must not answer for objects that nobody has seen.
    if (!event.repeat || !"yxc ".includes(event.key.toLowerCase())) action();
  });
}
