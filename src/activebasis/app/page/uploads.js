// Images and models that are dropped on the page, or chosen from the disk.

import { byId, figure } from "../../pictures/page/dom.js";
import { poll, reason, request, showImage } from "./server.js";
import { change, state, tell } from "./state.js";

const MAX_BYTES = Number(document.body.dataset.maxUpload);
const NAMED = 3; // Problems that are told in full.

const isModel = ({ name }) => name.toLowerCase().endsWith(".json");
const byName = (a, b) => a.name.localeCompare(b.name, "en", { numeric: true });

async function upload(files) {
  if (state.uploading) return tell("Files are still being added. Drop these again afterwards.");
  const stopper = new AbortController();
  const [problems, keys] = [[], []];
  for (const [done, file] of files.toSorted(byName).entries()) {
    change({ uploading: { done, total: files.length, stop: () => stopper.abort() } });
    if (file.size > MAX_BYTES) {
      const advice = "name it after `activebasis open` instead";
      problems.push(`${file.name}: it is larger than ${figure(MAX_BYTES / 1e6)} MB; ${advice}`);
      continue;
    }
    const path = `${isModel(file) ? "model" : "images"}?${new URLSearchParams({ name: file.name })}`;
    try {
      const response = await request(path, { method: "POST", body: file, signal: stopper.signal });
      keys.push(...(await response.json()));
    } catch (error) {
      if (stopper.signal.aborted) break;
      problems.push(reason(error));
    }
  }
  await poll();
  change({ uploading: null });
  if (keys.length && keys[0] !== state.image) showImage(keys[0]);
  problems.slice(0, NAMED).forEach(tell);
  if (problems.length > NAMED) tell(`${figure(problems.length - NAMED)} more files were refused.`);
}

// A folder gives its entries a few at a time. A model inside one is not asked for.
async function filesIn(entry) {
  if (entry.name.startsWith(".")) return [];
  if (entry.isFile) return [await new Promise((...ends) => entry.file(...ends))];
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
