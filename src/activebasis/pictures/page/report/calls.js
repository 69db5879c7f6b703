// Crops of the matches nearest the threshold.

import { byId, element, swatch } from "../dom.js";
import { aim, decode, drawMarks } from "../draw.js";
import { onChange, run, state } from "./state.js";

const CROP_SIDE = 96;
const SETTLE_MS = 120; // Crops need decoding, so they wait until the slider rests.

function cropButton(mark, bitmaps, onclick) {
  const crop = element("canvas");
  const zoom = CROP_SIDE / (run.cropMargin * mark.size);
  const context = aim(crop, { ...mark, zoom }, CROP_SIDE, CROP_SIDE);
  const picture = mark.crop ?? mark.page.thumbnail;
  if (!bitmaps.has(picture)) bitmaps.set(picture, decode(picture));
  bitmaps.get(picture).then((bitmap) => {
    context.drawImage(bitmap, ...picture.box);
    drawMarks(context, [mark], "box", zoom);
  });
  const properties = { title: `${mark.kind} in ${mark.page.title}`, onclick };
  return element("button", properties, crop, swatch(mark.colour), ` ${mark.score.toFixed(3)}`);
}

export function startCloseCalls(showMark) {
  let timer;
  function showCrops() {
    const bitmaps = new Map();
    const button = (mark) => cropButton(mark, bitmaps, () => showMark(mark));
    const rejected = state.enabled.filter((mark) => !mark.counted);
    byId("weakest").replaceChildren(...state.counted.slice(-run.closeCalls).reverse().map(button));
    byId("strongest").replaceChildren(...rejected.slice(0, run.closeCalls).map(button));
  }
  onChange((recounted) => {
    if (!recounted) return;
    clearTimeout(timer);
    timer = setTimeout(showCrops, SETTLE_MS);
  });
}
