// The header and the notices: the total, the work under way, undo and redo.

import { byId, element, figure, plural } from "../../pictures/page/dom.js";
import { currentRow, sum, total } from "./derived.js";
import { act, showImage } from "./server.js";
import { change, list, state, watch } from "./state.js";

const STOPPED = "The server has stopped. Your work is saved: run the same command to go on.";
const EDITS = {
  learn: "learning", load: "loading a model", restart: "starting again", mark: "a mark",
  check: "checking an image", uncheck: "unchecking an image", rename: "a new name",
  merge: "a merge", drop: "dropping a kind", region: "a region", scale: "the scale",
  omit: "leaving an image out", count: "the counting rules", replace: "a correction",
  amend: "a change of a first box", threshold: "the threshold", plan: "the groups and gates",
  survey: "beginning an audit", tally: "a window's count", slices: "the rule for stacks",
};

function showSummary() {
  const { images, model } = state.work;
  const counted = images.filter(({ result }) => result);
  const objects = plural(sum(counted, ({ counts }) => total(counts)), "object");
  const some = counted.length < images.length ? `${figure(counted.length)} of ` : "";
  const all = plural(images.length, "image");
  const judged = counted.filter(({ failed }) => failed !== null);
  const failed = judged.length ? `; ${figure(sum(judged, (row) => row.failed))} failed` : "";
  const summary = model.version ? `${objects} in ${some}${all}${failed}` : all;
  byId("summary").textContent = images.length ? summary : "activebasis";
}

// Returns what to say, and the steps done and in all if work is under way.
function progress() {
  const { work: { activity, busy, images, paused, steps }, uploading, unsent } = state;
  const done = images.filter(({ current }) => current).length;
  const searched = `${figure(done)} of ${plural(images.length, "image")}`;
  if (state.offline) return [STOPPED];
  if (uploading) return ["Adding files", uploading.done, uploading.total];
  if (activity?.title === "Counting") return [`Counting: ${searched}`, done, images.length];
  if (activity) {
    const seconds = Math.floor(Date.now() / 1000 - activity.since);
    const title = seconds > 2 ? `${activity.title}, ${seconds} s` : activity.title;
    return [title, activity.done, activity.total];
  }
  if (busy || unsent.length) return ["Saving", 0, 0];
  if (paused && steps && !state.work.published) return [`Stopped at ${searched}`];
  return [state.work.undo ? "All saved" : ""];
}

function showProgress() {
  const [text, done, steps] = progress();
  document.body.classList.toggle("offline", state.offline);
  byId("doing").textContent = text;
  byId("progress").hidden = byId("cancel").hidden = done === undefined;
  if (done) Object.assign(byId("progress"), { max: steps, value: done });
  else byId("progress").removeAttribute("value");
  const stopped = text.startsWith("Stopped");
  byId("resume").hidden = !stopped && !(state.work.failed && done === undefined && !state.offline);
  byId("resume").textContent = stopped ? "Resume" : "Try again";
  const failures = state.work.images.filter(({ problem }) => problem).length;
  byId("failures").hidden = !failures || byId("resume").hidden;
  byId("failures").textContent = `⚠ ${plural(failures, "image")} not counted`;
}

function showHistory() {
  for (const [id, title, keys] of [["undo", "Undo", "Ctrl+Z"], ["redo", "Redo", "Ctrl+Shift+Z"]]) {
    const edit = state.work[id];
    byId(id).disabled = !edit && !(id === "undo" && state.unsent.length);
    byId(id).title = edit ? `${title} ${EDITS[edit.type]} (${keys})` : "";
  }
}

// The image that an edit was made on is shown, so that nothing changes unseen.
async function step(action) {
  let edit;
  await act(action, () => (edit = state.work[action])?.id);
  const there = state.work.images.some(({ key }) => key === edit?.image);
  if (there && edit.image !== state.image) showImage(edit.image);
}

function showNotices() {
  const row = currentRow();
  const problem = state.facts?.columns && row?.problem;
  const concern = row?.current && row.concern && `This count is unsure: ${row.concern}.`;
  const texts = [problem, concern, ...(row?.notes ?? [])].filter(Boolean);
  const ofImage = texts.map((text) => [text, text]);
  const all = [...state.work.notices, ...state.notices, ...ofImage];
  // One that was dismissed is told again if it stops being true and then comes back.
  const isPast = (id) => /^[0-9a-f]+$/.test(id) && !all.some(([other]) => other === id);
  if (state.dismissed.some(isPast)) change({ dismissed: state.dismissed.filter((id) => !isPast(id)) });
  const notices = all.filter(([id]) => !state.dismissed.includes(id)).reverse();
  list("notices", notices, ([id, text]) => {
    const onclick = () => change({ dismissed: [...state.dismissed, id] });
    const close = element("button", { ariaLabel: "Dismiss", onclick }, "×");
    return element("p", { className: "notice" }, element("span", {}, text), close);
  });
}

export function startStatus() {
  byId("undo").onclick = () => step("undo");
  byId("redo").onclick = () => step("redo");
  byId("cancel").onclick = () => (state.uploading ? state.uploading.stop() : act("cancel"));
  byId("resume").onclick = () => act("resume");
  watch(["work"], showSummary);
  watch(["work", "unsent"], showHistory);
  watch(["work", "unsent", "offline", "uploading"], showProgress);
  watch(["work", "image", "facts", "notices", "dismissed"], showNotices);
  watch(["dismissed"], () => (sessionStorage.dismissed = JSON.stringify(state.dismissed)));
  setInterval(() => state.work?.activity && showProgress(), 1000);
  addEventListener("beforeunload", (event) => {
    if (state.unsent.length || state.uploading) event.preventDefault();
  });
}
