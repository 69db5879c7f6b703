// How the image is shown: its marks, its channel and its contrast.

import { byId } from "../../pictures/page/dom.js";
import { channel, style } from "./derived.js";
import { change, state, watch } from "./state.js";

const LEAST_RANGE = 0.005; // One step of the sliders.

function showChannels() {
  const channels = state.facts?.channels ?? [];
  const options = [["auto", "All"], ...channels].map(([value, title]) => new Option(title, value));
  byId("channel").replaceChildren(...options);
}

function showLook() {
  byId("look").hidden = !state.work.images.length;
  byId("channel-row").hidden = !state.facts?.channels?.length;
  byId("channel").value = channel();
  byId("style").value = style();
  for (const name of ["black", "white"]) byId(name).value = state[name];
  byId("reset-look").hidden = state.black === 0 && state.white === 1 && !state.channel;
}

export function startLook() {
  byId("style").onchange = ({ target: { value } }) =>
    change(value === "none" ? { marksHidden: true } : { marksHidden: false, style: value });
  byId("channel").onchange = ({ target }) => change({ channel: target.value });
  byId("black").oninput = ({ target: { valueAsNumber: black } }) =>
    change({ black, white: Math.max(state.white, black + LEAST_RANGE) });
  byId("white").oninput = ({ target: { valueAsNumber: white } }) =>
    change({ white, black: Math.min(state.black, white - LEAST_RANGE) });
  byId("reset-look").onclick = () => change({ black: 0, white: 1, channel: null });
  watch(["facts"], showChannels);
  watch(["work", "facts", "style", "marksHidden", "channel", "black", "white"], showLook);
}
