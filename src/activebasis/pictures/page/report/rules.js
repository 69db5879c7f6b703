// What the counting rules left out, and the regions.

import { byId, element, figure, tally } from "../dom.js";
import { drawRimmed } from "../draw.js";
import { pages } from "./state.js";

export function drawRegions(context, regions, zoom) {
  drawRimmed(context, regions.flatMap(([, rings]) => rings), zoom);
  if (regions.length < 2) return;
  Object.assign(context, { font: `${13 / zoom}px sans-serif`, fillStyle: "#fff" });
  Object.assign(context, { strokeStyle: "#000", lineWidth: 3 / zoom });
  for (const [name, [ring]] of regions) {
    const corner = ring.reduce((best, at) => (at[0] + at[1] < best[0] + best[1] ? at : best));
    context.strokeText(name, ...corner);
    context.fillText(name, ...corner);
  }
}

// Each reason is a button that steps through its objects.
export function startRules(showMark) {
  const marks = pages.flatMap((page) => page.leftOut);
  const ofReason = tally(marks, ({ why }) => why);
  const buttons = [...new Set(marks.map(({ why }) => why))].map((why) => {
    const own = marks.filter((mark) => mark.why === why);
    let next = 0;
    const properties = { title: "Show the next", onclick: () => showMark(own[next++ % own.length]) };
    return element("button", properties, `${figure(ofReason(why))} ${why}`);
  });
  byId("left-out").append(...buttons);
  byId("left-out").hidden = byId("show-left-out").parentNode.hidden = !marks.length;
}
