// Which part of an image a canvas shows. Points are in the image's pixels, from its corner.

const LEAST_ZOOM = 0.5; // Of the zoom that fits the image.
const MOST_ZOOM = 40;

export class Camera {
  x = 0; // The point at the canvas's centre.
  y = 0;
  zoom = 1; // Screen pixels to one of the image.
  fitted = true;
  columns = 1;
  rows = 1;

  constructor(canvas) {
    this.canvas = canvas;
  }

  get fittingZoom() {
    const { clientWidth, clientHeight } = this.canvas;
    return Math.min(clientWidth / this.columns, clientHeight / this.rows) || 1;
  }

  get bounds() {
    const across = this.canvas.clientWidth / this.zoom / 2;
    const down = this.canvas.clientHeight / this.zoom / 2;
    const { x, y } = this;
    return { left: x - across, top: y - down, right: x + across, bottom: y + down };
  }

  fit() {
    const { columns, rows, fittingZoom } = this;
    Object.assign(this, { x: columns / 2, y: rows / 2, zoom: fittingZoom, fitted: true });
  }

  // The centre stays on the image, so that the image cannot be lost from view.
  moveTo(point) {
    Object.assign(this, this.clamp(point), { fitted: false });
  }

  zoomBy(factor, fixed = this) {
    const most = Math.max(MOST_ZOOM, this.fittingZoom);
    const zoom = Math.max(Math.min(this.zoom * factor, most), LEAST_ZOOM * this.fittingZoom);
    const share = this.zoom / zoom;
    this.moveTo({
      x: fixed.x + (this.x - fixed.x) * share,
      y: fixed.y + (this.y - fixed.y) * share,
    });
    this.zoom = zoom;
  }

  // Moves only if some point within a reach of this one is out of view.
  reveal({ x, y }, reach = 0) {
    const { left, top, right, bottom } = this.bounds;
    const seen = Math.min(x - left, right - x, y - top, bottom - y) >= reach;
    if (!seen && !this.fitted) this.moveTo({ x, y });
  }

  clamp({ x, y }) {
    return { x: Math.min(Math.max(x, 0), this.columns), y: Math.min(Math.max(y, 0), this.rows) };
  }

  covers({ x, y }) {
    return x >= 0 && y >= 0 && x <= this.columns && y <= this.rows;
  }

  pointOf({ clientX, clientY }) {
    const { left, top, width, height } = this.canvas.getBoundingClientRect();
    return {
      x: this.x + (clientX - left - width / 2) / this.zoom,
      y: this.y + (clientY - top - height / 2) / this.zoom,
    };
  }
}
