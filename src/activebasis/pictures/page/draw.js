// Pictures and matches on a canvas whose transform is the page's pixels.

const MOST_DETAILED = 500; // More matches than this in view are drawn as ellipses, to stay smooth.
const MOST_ROUNDED = 2500; // And more than this as dots.

async function decode(picture) {
  const bytes = Uint8Array.from(atob(picture.jpeg), (letter) => letter.charCodeAt(0));
  return createImageBitmap(new Blob([bytes], { type: "image/jpeg" }));
}

// `zoom` is screen pixels to one of the page, whose point x, y is put at the canvas's centre.
function aim(canvas, { x, y, zoom }, width, height) {
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const context = canvas.getContext("2d");
  context.translate(canvas.width / 2, canvas.height / 2);
  context.scale(zoom * devicePixelRatio, zoom * devicePixelRatio);
  context.translate(-x, -y);
  context.lineCap = context.lineJoin = "round";
  return context;
}

function unpack(mark, packed) {
  const steps = Int8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  return Array.from({ length: steps.length / 2 }, (_, i) => [
    mark.x + steps[2 * i] * mark.unit,
    mark.y + steps[2 * i + 1] * mark.unit,
  ]);
}

function corners({ x, y, width, height, tilt }) {
  const [cos, sin] = [Math.cos((tilt * Math.PI) / 180), Math.sin((tilt * Math.PI) / 180)];
  return [[-1, -1], [1, -1], [1, 1], [-1, 1]].map(([along, across]) => [
    x + (along * width * cos + across * height * sin) / 2,
    y + (across * height * cos - along * width * sin) / 2,
  ]);
}

// A match that has no strokes or no outline in the report is drawn as its box.
function tracePath(context, mark, style) {
  if (style === "ellipse") {
    const radians = (-mark.tilt * Math.PI) / 180;
    context.ellipse(mark.x, mark.y, mark.width / 2, mark.height / 2, radians, 0, 2 * Math.PI);
  } else if (style === "strokes" && mark.strokes) {
    unpack(mark, mark.strokes).forEach((end, i) => context[i % 2 ? "lineTo" : "moveTo"](...end));
  } else {
    const points = style === "outline" && mark.outline ? unpack(mark, mark.outline) : corners(mark);
    for (const point of points) context.lineTo(...point);
    context.closePath();
  }
}

// Rejected matches are dashed boxes.
function drawMarks(context, shown, style, zoom) {
  if (style === "none") return;
  context.save();
  for (const mark of shown) {
    context.strokeStyle = context.fillStyle = run.templates[mark.template].colour;
    if (shown.length > MOST_ROUNDED) {
      context.globalAlpha = passes(mark) ? 1 : 0.3;
      const side = Math.max(Math.min(mark.width, mark.height) / 2, 2 / zoom);
      context.fillRect(mark.x - side / 2, mark.y - side / 2, side, side);
      continue;
    }
    const crowded = shown.length > MOST_DETAILED;
    context.lineWidth = (crowded ? 1 : Math.min(1 + (mark.size * zoom) / 90, 3)) / zoom;
    context.setLineDash(passes(mark) ? [] : [3 / zoom, 5 / zoom]);
    context.beginPath();
    if (style === "box" || !passes(mark)) tracePath(context, mark, "box");
    else tracePath(context, mark, crowded ? "ellipse" : style);
    context.stroke();
  }
  context.restore();
}
