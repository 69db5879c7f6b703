// Plane geometry. A polygon is a list of [x, y], and a box is [left, top, width, height].

const CIRCLE_SIDES = 96;

export const rounded = (numbers) => numbers.map((number) => Number(number.toFixed(2)));

export function boxAround(points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const [left, top] = [Math.min(...xs), Math.min(...ys)];
  return [left, top, Math.max(...xs) - left, Math.max(...ys) - top];
}

export const cornersOf = ([left, top, width, height]) =>
  [[0, 0], [1, 0], [1, 1], [0, 1]].map(([across, down]) => [left + across * width, top + down * height]);

export const circle = (x, y, radius) =>
  Array.from({ length: CIRCLE_SIDES }, (_, side) => {
    const angle = (2 * Math.PI * side) / CIRCLE_SIDES;
    return [x + radius * Math.cos(angle), y + radius * Math.sin(angle)];
  });

export const closed = (polygon) => [...polygon, polygon[0]];

// Above zero if the third point lies to one side of the line through the first two.
const side = ([ax, ay], [bx, by], [x, y]) => (bx - ax) * (y - ay) - (by - ay) * (x - ax);

export function areaOf(polygon) {
  const twice = polygon.reduce((sum, point, i) => sum + side([0, 0], polygon.at(i - 1), point), 0);
  return Math.abs(twice) / 2;
}

// Returns what lies on each side of the line through two points.
export function halves(polygon, from, to) {
  return [1, -1].map((way) => polygon.flatMap((point, i) => {
    const last = polygon.at(i - 1);
    const [before, now] = [last, point].map((one) => way * side(from, to, one));
    const share = before / (before - now);
    const crossing = last.map((at, axis) => at + share * (point[axis] - at));
    return [...(before * now < 0 ? [crossing] : []), ...(now >= 0 ? [point] : [])];
  }));
}

export function hull(points) {
  const sorted = points.toSorted(([ax, ay], [bx, by]) => ax - bx || ay - by);
  return [sorted, sorted.toReversed()].flatMap((half) => {
    const chain = [];
    for (const point of half) {
      while (chain.length > 1 && side(chain.at(-2), chain.at(-1), point) <= 0) chain.pop();
      chain.push(point);
    }
    return chain.slice(0, -1);
  });
}

// Returns a polygon as it is once one box has been moved and stretched to another.
export const carried = (polygon, from, to) =>
  polygon.map((point) =>
    point.map((at, axis) => to[axis] + ((at - from[axis]) * to[axis + 2]) / from[axis + 2]));

export const thinned = (points, most) =>
  points.filter((_, index) => index % Math.ceil(points.length / most) === 0);
