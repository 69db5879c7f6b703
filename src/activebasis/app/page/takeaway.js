// The dialog of tables, pictures, exports, the model and the command.

import { byId, element, showCommand } from "../../pictures/page/dom.js";
import { channel, currentRow, scale } from "./derived.js";
import { poll, post, reason } from "./server.js";
import { change, state, tell, watch } from "./state.js";

const KEPT_MS = 60_000; // The browser has begun to save a file long before.

const buttons = [...document.querySelectorAll("[data-what]")];

function fileName(what) {
  if (!what.startsWith("picture")) return what.includes(".") ? what : `${what}.zip`;
  const stem = currentRow().name.split("/").at(-1).replace(/\.\w+(?=$|, page)/, "");
  return what.replace("picture", () => `${stem}-counted`);
}

async function take(what) {
  const download = fileName(what);
  const marks = [...byId("picture-marks").querySelectorAll(":checked")].map(({ value }) => value);
  change({ taking: `Preparing ${download}. You can close this and go on.` });
  try {
    const view = { channel: state.channel && channel(), black: state.black, white: state.white };
    const answer = post("take", { what, image: state.image, marks, view });
    poll();
    const href = URL.createObjectURL(await (await answer).blob());
    element("a", { href, download }).click();
    setTimeout(URL.revokeObjectURL, KEPT_MS, href);
  } catch (error) {
    byId("take-dialog").close();
    tell(reason(error));
  }
  change({ taking: "" });
}

function showTakeaway() {
  const { commands, cwd, folder, images, model } = state.work;
  byId("take").disabled = !model.version;
  byId("picture-marks").querySelector("[value=defects]").parentNode.hidden = !model.exact;
  byId("take-folder").textContent = folder;
  byId("cwd").textContent = cwd;
  byId("taking").textContent = state.taking;
  const shells = Object.keys(commands);
  if (!byId("shell").length) byId("shell").append(...shells.map((name) => new Option(name)));
  byId("shell").hidden = shells.length < 2;
  ["command", "other-command"].forEach((id, n) => showCommand(id, commands[byId("shell").value][n]));
  for (const button of buttons) {
    const possible = images.length || button.dataset.what === "model.json";
    button.disabled = !possible || Boolean(state.taking);
  }
}

export function startTakeaway() {
  const bar = byId("picture-marks").querySelector("[value=scale]");
  byId("take").onclick = () => {
    bar.defaultChecked = Boolean(scale()); // This leaves alone what the person has chosen.
    byId("take-dialog").showModal();
  };
  byId("shell").onchange = showTakeaway;
  for (const button of buttons) button.onclick = () => take(button.dataset.what);
  watch(["work", "taking"], showTakeaway);
}
