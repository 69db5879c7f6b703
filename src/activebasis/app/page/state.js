// All that this tab knows. The work itself is the server's; `change` is the only way to alter this.

const listeners = [];

export const state = {
  work: null, // The server's overview.
  objects: null, // Those of the image's latest result, as server.js reads them.
  aiming: false, // Whether the pointer is at work on the image, so that no new result is shown.
  unsent: [], // Edits that are shown, and that the overview does not have yet.
  offline: false,
  image: location.hash.slice(1), // A key.
  facts: null, // The image's size and channels, or its { problem }; null while it is read.
  tool: null,
  selection: [], // Places of objects, or one { example }.
  stroke: null, // "split" or "redraw", if the next drag does that.
  corners: [], // Of a region that is being clicked.
  doubt: null, // The match that is asked about.
  window: 0, // The audit's.
  focus: null, // What the viewer was last asked to frame.
  draft: null, // A { score, limits } of the sliders that no result has yet.
  kind: null,
  newKinds: [], // Named here, and not yet marked anywhere.
  style: "outline",
  marksHidden: false,
  channel: null, // Until one is chosen, the model's.
  black: 0,
  white: 1,
  order: "name",
  filter: "",
  notices: [], // This tab's own, each [id, text].
  dismissed: JSON.parse(sessionStorage.dismissed ?? "[]"),
  uploading: null, // { done, total, stop }
  taking: "",
};

export function change(changes) {
  const changed = Object.keys(changes).filter((name) => state[name] !== changes[name]);
  Object.assign(state, changes);
  if (!state.work) return;
  for (const { names, listener } of listeners) {
    if (names.some((name) => changed.includes(name))) listener();
  }
}

// Calls a function whenever one of these parts of the state has changed.
export function watch(names, listener) {
  listeners.push({ names, listener });
}

// Fills an element with a node for each item. While those stay, none loses the focus or a click.
export function list(id, items, nodeOf) {
  const [parent, content] = [document.getElementById(id), JSON.stringify(items)];
  if (parent.listed !== content) parent.replaceChildren(...items.map(nodeOf));
  parent.listed = content;
}

// Such a notice is about what was just tried, so the next edit clears it.
export function tell(text) {
  change({ notices: [...state.notices, [crypto.randomUUID(), text]] });
}
