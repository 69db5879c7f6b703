// Mouse, pen and fingers on a viewer: point, tap, drag, turn the wheel and pinch.

const SLIP = { mouse: 4, pen: 6, touch: 10 }; // Screen pixels that a tap may move.
const WHEEL_PER_OCTAVE = 300;
const PIXELS_PER_LINE = 30;

const gap = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
const middle = (a, b) => ({
  clientX: (a.clientX + b.clientX) / 2,
  clientY: (a.clientY + b.clientY) / 2,
});

export function followPointers(viewer) {
  const { canvas, camera } = viewer;
  const held = new Map(); // The last event of each pointer that is down.
  let press = null; // What one pointer alone is doing.

  function carry(point, event) {
    const under = camera.pointOf(event);
    camera.moveTo({ x: camera.x + point.x - under.x, y: camera.y + point.y - under.y });
    viewer.draw();
  }

  function pinch(before, after) {
    const point = camera.pointOf(middle(...before));
    camera.zoomBy(gap(...after) / gap(...before) || 1, point);
    carry(point, middle(...after));
  }

  function drag(event) {
    if (!press.moved && gap(event, press.event) > (SLIP[event.pointerType] ?? SLIP.mouse)) {
      press.moved = true;
      if (!press.event.button) viewer.beginShape(press.point, press.event.shiftKey);
      press.pans = !viewer.sketch;
    }
    if (press.pans) carry(press.point, event);
  }

  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    held.set(event.pointerId, event);
    press = held.size === 1 ? { event, point: camera.pointOf(event) } : null;
    viewer.dropShape();
  };
  canvas.onpointermove = (event) => {
    const before = [...held.values()];
    if (held.has(event.pointerId)) held.set(event.pointerId, event);
    if (held.size === 2) return pinch(before, [...held.values()]);
    if (press) drag(event);
    viewer.pointAt(camera.pointOf(event));
  };
  canvas.onpointerup = (event) => {
    if (press?.moved) viewer.endShape();
    else if (press && event.button !== 1) viewer.tap(press.point, event.button === 2);
    held.delete(event.pointerId);
    press = null;
  };
  canvas.onpointercancel = (event) => {
    held.delete(event.pointerId);
    press = null;
    viewer.dropShape();
  };
  // A finger leaves whenever it is lifted, and what it tapped must stay to be read.
  canvas.onpointerleave = (event) => event.pointerType === "mouse" && viewer.pointAt(null);
  canvas.onwheel = (event) => {
    event.preventDefault();
    const turn = event.deltaY * (event.deltaMode ? PIXELS_PER_LINE : 1);
    viewer.zoomBy(2 ** (-turn / WHEEL_PER_OCTAVE), camera.pointOf(event));
  };
}
