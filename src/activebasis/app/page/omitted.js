// The images that are left out, each with a way back.

import { byId, element, once, plural } from "../../pictures/page/dom.js";
import { edit } from "./server.js";
import { state, watch } from "./state.js";

function lineOf({ key, name }) {
  const onclick = once(() => edit("omit", { image: key, back: true }));
  const back = element("button", { ariaLabel: `Bring back ${name}`, onclick }, "Bring back");
  const title = element("span", { className: "one-line", title: name }, name.split("/").at(-1));
  return element("p", {}, title, back);
}

let listed = "";

function showOmitted() {
  const { omitted } = state.work;
  if (listed === JSON.stringify(omitted)) return;
  listed = JSON.stringify(omitted);
  const [summary, list] = byId("omitted").children;
  byId("omitted").hidden = !omitted.length;
  summary.textContent = `${plural(omitted.length, "image")} left out`;
  list.replaceChildren(...omitted.map(lineOf));
}

export function startOmitted() {
  watch(["work"], showOmitted);
}
