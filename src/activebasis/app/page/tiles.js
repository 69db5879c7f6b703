// The image as tiles, of which only those in view are fetched, at the detail that the zoom needs.

const MOST_HELD = 160; // About 160 MB.
const AT_ONCE = 3; // A browser has six connections, and edits must not wait behind tiles.

export class Tiles {
  held = new Map(); // By place, the least recently drawn first.
  fetching = new Set();

  constructor(image, facts, onArrival) {
    Object.assign(this, { image, facts, onArrival });
    const longest = Math.max(facts.columns, facts.rows);
    this.coarsest = Math.max(Math.ceil(Math.log2(longest / facts.tile)), 0);
  }

  *within({ left, top, right, bottom }, level) {
    const { columns, rows, tile } = this.facts;
    const side = tile * 2 ** level;
    const first = (edge) => Math.max(Math.floor(edge / side), 0);
    for (let row = first(top); row * side < Math.min(bottom, rows); row++) {
      for (let column = first(left); column * side < Math.min(right, columns); column++) {
        const [x, y] = [column * side, row * side];
        const box = [x, y, Math.min(side, columns - x), Math.min(side, rows - y)];
        yield { place: `level=${level}&column=${column}&row=${row}`, box };
      }
    }
  }

  // Coarser tiles, and those of another channel or contrast, stand in until the right ones come.
  paint(context, camera, look) {
    const detail = camera.zoom * devicePixelRatio;
    const finest = Math.min(Math.max(Math.floor(-Math.log2(detail)), 0), this.coarsest);
    const needed = [...this.within(camera.bounds, finest)];
    const complete = needed.every(({ place }) => this.held.has(place));
    context.imageSmoothingEnabled = detail < 3; // Beyond that, the pixels are what is looked at.
    for (let level = complete ? finest : this.coarsest; level >= finest; level--) {
      for (const { place, box } of this.within(camera.bounds, level)) {
        const tile = this.held.get(place);
        if (!tile) continue;
        this.held.delete(place);
        this.held.set(place, tile);
        this.drawSnapped(context, tile.bitmap, box);
      }
    }
    const whole = complete ? [] : this.within(camera.bounds, this.coarsest);
    const missing = [...whole, ...needed].filter(({ place }) => this.held.get(place)?.look !== look);
    for (const { place } of missing) this.fetch(place, look);
    context.canvas.ariaBusy = missing.length > 0;
  }

  // Edges between screen pixels would leave a seam.
  drawSnapped(context, bitmap, [x, y, width, height]) {
    const { a: zoom, e, f } = context.getTransform();
    const snap = (at, origin) => (Math.round(at * zoom + origin) - origin) / zoom;
    const [left, top] = [snap(x, e), snap(y, f)];
    context.drawImage(bitmap, left, top, snap(x + width, e) - left, snap(y + height, f) - top);
  }

  async fetch(place, look) {
    if (this.fetching.has(place) || this.fetching.size >= AT_ONCE) return;
    this.fetching.add(place);
    try {
      const response = await fetch(`images/${this.image}/tile?${place}&${look}`);
      this.held.set(place, { look, bitmap: await createImageBitmap(await response.blob()) });
      if (this.held.size > MOST_HELD) this.held.delete(this.held.keys().next().value);
      this.onArrival();
    } catch {
      // It is asked for again when the view next changes.
    } finally {
      this.fetching.delete(place);
    }
  }
}
