// Starting a model, and its kinds: choosing, naming, merging and dropping them.

import { byId, element, figure, swatch, tally } from "../../pictures/page/dom.js";
import { channel, chosenKind, kinds, shown } from "./derived.js";
import { edit } from "./server.js";
import { change, list, state, watch } from "./state.js";

function startHelp() {
  const { busy, examples, images, paused, steps } = state.work;
  if (steps && paused && !busy) return "Learning has stopped. Resume, or undo it.";
  if (steps) return "Learning. This can take a minute, and longer the first time.";
  if (!images.length) return "Add some images to begin.";
  const next = examples.length
    ? "Box more objects if they differ much, or other kinds. Then learn."
    : "Drag a box around one object. Or give no hints, and see what recurs.";
  const only = state.facts?.channels?.find(([value]) => value === channel());
  return only ? `${next} Only channel ${only[1]} will be searched.` : next;
}

function showStart() {
  const { examples, images, model, steps } = state.work;
  const boxes = examples.length === 1 ? "1 box" : `${examples.length} boxes`;
  byId("start").hidden = Boolean(model.version);
  byId("start-help").textContent = startHelp();
  byId("learn").textContent = examples.length ? `Learn from ${boxes}` : "Learn with no hints";
  byId("exact-row").hidden = !examples.length || steps > 0;
  byId("learn").disabled = !images.length || steps > 0;
  byId("new-kind").hidden = model.exact;
  byId("restart").hidden = !steps && !examples.length;
  byId("kinds-heading").hidden = !images.length;
  byId("kinds-panel").hidden = !images.length && !model.version;
}

function editKind(kind) {
  const known = kinds().filter((one) => one.marked).map(({ name }) => name);
  const others = known.filter((name) => name !== kind);
  const [field, marked] = [byId("kind-name"), known.includes(kind)];
  byId("kind-title").textContent = kind ?? "A new kind";
  byId("name-kind").textContent = kind ? "Rename" : "Add";
  byId("merge-into").replaceChildren(...others.map((name) => new Option(name, name)));
  byId("merging").hidden = !marked || !others.length || !state.work.steps;
  byId("drop-kind").hidden = !kind;
  field.value = kind ?? "";
  field.oninput = () => {
    const taken = kinds().some(({ name }) => name !== kind && name === field.value.trim());
    field.setCustomValidity(taken ? "Another kind has this name." : "");
  };
  field.oninput();
  byId("kind-dialog").onsubmit = ({ submitter: { value: action } }) => {
    const [name, into] = [field.value.trim(), byId("merge-into").value];
    if (!action || (action === "name" && name === kind)) return;
    const newKinds = state.newKinds.filter((other) => other !== kind);
    if (action === "name" && !marked) newKinds.push(name);
    change({ newKinds, kind: { name, merge: into }[action] ?? null });
    if (action === "name" && marked) edit("rename", { kind, name });
    if (action === "merge") edit("merge", { kind, into });
    if (action === "drop" && marked) edit("drop", { kind });
  };
  byId("kind-dialog").showModal();
  field.select();
}

function kindRow({ name, colour, sketch }) {
  const radio = element("input", { type: "radio", name: "kind", value: name });
  radio.onchange = () => change({ kind: name });
  const picture = sketch ? [element("img", { src: `sketches/${sketch}`, alt: "" })] : [];
  const title = element("span", { className: "one-line", title: name }, name);
  const label = element("label", {}, radio, ...picture, swatch(colour), title, element("output"));
  const about = `Rename, merge or drop ${name}`;
  const more = element("button", { title: about, ariaLabel: about }, "✎");
  more.onclick = () => editKind(name);
  return element("div", { className: "kind" }, label, more);
}

function showKinds() {
  const all = kinds();
  list("kinds", all.map(({ name, colour, sketch }) => ({ name, colour, sketch })), kindRow);
  const count = tally(shown().marks, ({ kind }) => kind);
  const known = state.objects || (!state.work.model.version && state.work.examples.length);
  all.forEach(({ name }, index) => {
    const row = byId("kinds").children[index];
    row.querySelector("input").checked = name === chosenKind().name;
    row.querySelector("output").value = known ? figure(count(name)) : "";
  });
}

// Once the model has a kind, only the model says whether it is there, so that undo removes it.
function forgetLearnedKinds() {
  const isNew = (kind) => !state.work.model.kinds.some(({ name }) => name === kind);
  if (!state.newKinds.every(isNew)) change({ newKinds: state.newKinds.filter(isNew) });
}

export function startKinds() {
  byId("learn").onclick = () => {
    change({ tool: null });
    const exact = (byId("exact").checked && !byId("exact-row").hidden) || undefined;
    edit("learn", { channel: channel(), exact });
  };
  byId("restart").onclick = () => {
    change({ tool: null, newKinds: [] });
    edit("restart");
  };
  byId("new-kind").onclick = () => editKind(null);
  watch(["work", "facts", "channel"], showStart);
  watch(["work"], forgetLearnedKinds);
  watch(["work", "objects", "unsent", "kind", "newKinds", "image", "draft"], showKinds);
}
