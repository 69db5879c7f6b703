// Images and models that are dropped on the page, or chosen from the disk.

import { byId, figure, plural } from "../../pictures/page/dom.js";
import { rowOf } from "./derived.js";
import { act, poll, reason, request, showImage } from "./server.js";
import { change, state, tell } from "./state.js";

const MAX_BYTES = Number(document.body.dataset.maxUpload);
const NAMED = 3; // Problems that are told in full.

const isModel = ({ name }) => name.toLowerCase().endsWith(".json");
const pathOf = (file) => file.path ?? file.name;
const byName = (a, b) => pathOf(a).localeCompare(pathOf(b), "en", { numeric: true });

async function upload(files) {
  if (state.uploading) return tell("Files are still being added. Drop these again afterwards.");
  const stopper = new AbortController();
  const [problems, keys, repeated] = [[], [], []];
  change({ notices: [] });
  for (const [done, file] of files.toSorted(byName).entries()) {
    change({ uploading: { done, total: files.length, stop: () => stopper.abort() } });
    if (file.size > MAX_BYTES) {
      const advice = "name it after `activebasis open` instead";
      problems.push(`${file.name}: it is larger than ${figure(MAX_BYTES / 1e6)} MB; ${advice}`);
      continue;
    }
    const path = `${isModel(file) ? "model" : "images"}?${new URLSearchParams({ name: pathOf(file) })}`;
    try {
      const response = await request(path, { method: "POST", body: file, signal: stopper.signal });
      const [own, isNew] = await response.json();
      keys.push(...own);
      if (!isNew) repeated.push(file);
    } catch (error) {
      if (stopper.signal.aborted) break;
      problems.push(reason(error));
    }
  }
  // Only a whole folder tells its images from their label images.
  await (files.some(({ path }) => path) ? act("scan") : poll());
  change({ uploading: null });
  const first = keys.find((key) => rowOf(state.work, key));
  if (first && first !== state.image) showImage(first);
  const [{ length }, name] = [repeated, repeated[0]?.name];
  if (length === 1) tell(`${name} is here already, so it was not added again.`);
  if (length > 1) tell(`${plural(length, "file")} are here already, and were not added again.`);
  problems.slice(0, NAMED).forEach(tell);
  if (problems.length > NAMED) tell(`${figure(problems.length - NAMED)} more files were refused.`);
}

// A folder gives its entries a few at a time. A model inside one is not asked for.
async function filesIn(entry) {
  if (entry.name.startsWith(".")) return [];
  if (entry.isFile) {
    const file = await new Promise((...ends) => entry.file(...ends));
    return [Object.assign(file, { path: entry.fullPath.slice(1) })];
  }
  const [reader, files] = [entry.createReader(), []];
  for (let some; (some = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    files.push(...(await Promise.all(some.map(filesIn))).flat());
  }
  return files.filter((file) => !isModel(file));
}

async function drop({ items }) {
  const dropped = [...items].filter(({ kind }) => kind === "file").map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? filesIn(entry) : item.getAsFile();
  });
  upload((await Promise.all(dropped)).flat());
}

export function startUploads() {
  for (const input of [byId("image-files"), byId("model-file")]) {
    input.onchange = () => {
      upload([...input.files]);
      input.value = "";
    };
  }
  byId("add-images").onclick = byId("choose-images").onclick = () => byId("image-files").click();
  byId("open-model").onclick = () => byId("model-file").click();
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, (event) => {
      event.preventDefault();
      document.body.classList.toggle("dropping", type === "dragover");
      if (type === "drop") drop(event.dataTransfer);
    });
  }
}
