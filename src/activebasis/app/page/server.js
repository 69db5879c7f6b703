// Talking to the server: edits go in order, and its overview is polled.

import { readMarks } from "../../pictures/page/marks.js";
import { editsAwaited, rowOf } from "./derived.js";
import { change, state, tell } from "./state.js";

const AWAITED_MS = 30; // While an edit of the image in view is being learned.
const BUSY_MS = 150;
const IDLE_MS = 1000; // So soon does another tab's edit show.
const LOST = "The server has stopped, so that was not saved.";

class Refusal extends Error {}

export async function request(path, options) {
  const response = await fetch(path, options);
  if (!response.ok) throw new Refusal(await response.text());
  return response;
}

export const post = (path, content) =>
  request(path, { method: "POST", body: JSON.stringify(content ?? null) });

export const reason = (error) => (error instanceof Refusal ? error.message : LOST);

// Returns a function that runs jobs one after another.
function queue() {
  let last = Promise.resolve();
  return (job) => (last = last.catch(() => {}).then(job));
}

const [sending, accepting] = [queue(), queue()];

async function objectsOf(row) {
  if (!row?.result) return null;
  const [{ result, age }, known] = [row, state.objects];
  if (result === known?.result) return age === known.age ? known : { ...known, age };
  const found = await (await request(`images/${row.key}/objects/${result}`)).json();
  if (!found) return null;
  const templates = found.kinds.map((kind) => ({ kind, colour: "#aaa" }));
  const read = (rows, areas, why) =>
    readMarks(rows, templates).map((mark, i) => Object.assign(mark, { area: areas[i], why }));
  const marks = read(found.marks, found.areas);
  found.faults.forEach((fault, index) => (marks[index].fault = fault));
  const leftOut = Object.entries(found.left_out).flatMap(([why, some]) => read(...some, why));
  for (const mark of leftOut) Object.assign(mark, { label: null, counted: false });
  return {
    ...found, result, age, marks, leftOut,
    nearMisses: read(found.near_misses, []),
    measured: marks.concat(leftOut.filter(({ why }) => why.startsWith("too"))),
    rings: found.edges.flatMap(([, rings]) => rings),
  };
}

// While a person aims, the objects on screen stay, and the server tells the edits that they lack.
const isHeld = (row) => state.aiming && row?.result && row.age > state.objects?.age;
const since = () => (state.objects ? `since=${state.objects.age}` : "");

// An overview and its objects are taken in together, so that no correction flickers.
function accept(news, sent) {
  return accepting(async () => {
    const work = news?.revision > (state.work?.revision ?? -1) ? news : state.work;
    const { image } = state;
    const row = rowOf(work, image);
    const latest = isHeld(row) ? state.objects : await objectsOf(row);
    const objects = isHeld(row) ? state.objects : latest; // The pointer may have come meanwhile.
    const saved = new Set([sent?.id, ...work.latest]);
    const unsent = state.unsent.filter(({ id }) => !saved.has(id));
    change({
      work,
      objects: state.image === image ? objects : null,
      unsent: unsent.length === state.unsent.length ? state.unsent : unsent,
      offline: false,
    });
  });
}

// `content` is called when the action's turn has come. Returns whether it was done.
export function act(action, content = () => null, refused = tell) {
  return sending(async () => {
    const sent = content();
    if (sent === undefined) return false;
    try {
      await accept(await (await post(`do/${action}?${since()}`, sent)).json(), sent);
      poll();
      return true;
    } catch (error) {
      change({ unsent: state.unsent.filter((other) => other !== sent) });
      if (action !== "view") refused(reason(error));
      return false;
    }
  });
}

export function edit(type, fields = {}, refused = tell) {
  const made = { type, id: crypto.randomUUID(), ...fields };
  change({ unsent: [...state.unsent, made], notices: [] });
  return act("edit", () => made, refused);
}

export async function showImage(image) {
  if (image !== state.image) change({ image, objects: null, facts: null });
  history.replaceState(null, "", `${location.origin}/${location.search}#${image}`);
  if (!image) return;
  act("view", () => (state.image === image ? image : undefined));
  const facts = await request(`images/${image}`).then(
    (response) => response.json(),
    (error) => ({ problem: error instanceof Refusal ? error.message : "The server has stopped." }),
  );
  if (state.image === image) change({ facts });
}

let timer;

export async function poll() {
  clearTimeout(timer);
  try {
    const response = await request(`state?revision=${state.work?.revision}&${since()}`);
    await accept(response.status === 204 ? null : await response.json());
  } catch (error) {
    if (!(error instanceof Refusal) && error.name !== "TypeError") throw error;
    change({ offline: true });
  } finally {
    clearTimeout(timer);
    const busy = state.work?.busy && !state.offline;
    const awaited = state.objects && !state.aiming && editsAwaited().length;
    timer = setTimeout(poll, busy ? (awaited ? AWAITED_MS : BUSY_MS) : IDLE_MS);
  }
}
