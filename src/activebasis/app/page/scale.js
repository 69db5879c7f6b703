// The dialog that sets the size of a pixel.

import { byId } from "../../pictures/page/dom.js";
import { edit } from "./server.js";

const DIGITS = 5; // More than any line is drawn to.

// `pixels` is the length of the line that was drawn, or null to type a pixel's own size.
export function askScale(pixels) {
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
