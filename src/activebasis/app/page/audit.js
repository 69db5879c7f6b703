// The audit, a window at a time. The model's marks are hidden, so that they sway no count.

import { byId, figure, showCommand } from "../../pictures/page/dom.js";
import { drawBox, drawCross } from "../../pictures/page/draw.js";
import { rowOf } from "./derived.js";
import { act, edit, showImage } from "./server.js";
import { rounded } from "./shapes.js";
import { change, state, tell, watch } from "./state.js";

const WINDOWS = 30;
const REACH = 8; // Screen pixels within which a click takes back an earlier one.
const ROOM = 0.3; // The viewer frames five times a match's size, and so 1.5 windows.

const windows = () => state.work.audit?.windows ?? [];
const current = () => windows()[state.window];
const isShown = () => current()?.image === state.image;

function tallyOf(number) {
  const isOwn = ({ survey, window }) => survey === state.work.audit.id && window === number;
  return state.unsent.findLast(isOwn) ?? windows()[number]?.tally;
}

// Each click is saved, like any other edit.
const tally = (count, points = []) =>
  edit("tally", { survey: state.work.audit.id, window: state.window, count, points });

function frame() {
  if (state.tool !== "audit" || !isShown() || !state.facts?.columns) return;
  const [left, top, width, height] = current().box;
  change({ focus: { x: left + width / 2, y: top + height / 2, size: ROOM * Math.max(width, height) } });
}

function show(number) {
  if (!windows()[number]) {
    change({ tool: null });
    return byId("study-dialog").showModal();
  }
  const { image } = windows()[number];
  if (!rowOf(state.work, image)) {
    change({ tool: null });
    return tell("The next window's image is no longer counted. Bring it back, or begin anew.");
  }
  byId("study-dialog").close();
  change({ tool: "audit", window: number });
  if (image !== state.image) showImage(image);
  frame();
  byId("view").focus();
}

const goOn = () => show(Math.max(windows().findIndex((_, number) => !tallyOf(number)), 0));

function tap({ x, y }, _, zoom) {
  if (!isShown()) return;
  const [[left, top, width, height], points] = [current().box, tallyOf(state.window)?.points ?? []];
  const others = points.filter((point) => Math.hypot(point[0] - x, point[1] - y) > REACH / zoom);
  if (others.length < points.length) return tally(others.length, others);
  const inside = x >= left && y >= top && x < left + width && y < top + height;
  if (inside) tally(points.length + 1, [...points, rounded([x, y])]);
}

function paint(context, { zoom }) {
  if (!isShown()) return;
  drawBox(context, current().box, zoom, "#ffd54a");
  for (const [x, y] of tallyOf(state.window)?.points ?? []) drawCross(context, { x, y }, zoom);
}

// The total is of what the region and the rules count, so the person must count the same.
function help() {
  const { rings, limits } = state.objects ?? {};
  const ruled = limits?.some(Boolean) || state.work.model.border !== "centre";
  const only = [rings?.length && "lies in the region", ruled && "meets the rules"].filter(Boolean);
  const which = only.length ? ` that ${only.join(" and ")}` : "";
  return `Window ${state.window + 1} of ${windows().length}: click the centre of each object in it${which}.`;
}

export const AUDIT = { tap, paint, help };

function showAudit() {
  const { audit } = state.work;
  const done = windows().filter(({ tally }) => tally).length;
  const about = "Count in a few small windows, and get a total with an error bar, whatever the model missed.";
  const result = audit?.total
    ? `The total is ${audit.total}. The model counted ${figure(audit.found)}.`
    : `${done} of ${windows().length} windows are counted.`;
  const outdated = audit?.outdated ? " The images, regions or rules have changed since it began." : "";
  byId("audit-state").textContent = audit ? result + outdated : about;
  byId("start-audit").textContent = audit ? "Begin anew" : "Begin";
  byId("start-audit").disabled = !state.work.images.every(({ current }) => current);
  byId("go-on-audit").hidden = !audit;
  byId("go-on-audit").textContent = audit?.total ? "Look again" : "Go on";
  showCommand("audit-methods", audit?.methods);
  if (state.tool === "audit" && !current()) change({ tool: null });
  if (current() && document.activeElement !== byId("window-count")) {
    byId("window-count").value = tallyOf(state.window)?.count ?? 0;
  }
  byId("last-window").disabled = !state.window;
}

export function startAudit() {
  byId("start-audit").onclick = async () => {
    byId("study-dialog").close();
    if (await act("audit", () => WINDOWS)) show(0);
  };
  byId("go-on-audit").onclick = goOn;
  byId("last-window").onclick = () => show(state.window - 1);
  byId("audit-options").onsubmit = (event) => {
    event.preventDefault();
    if (!isShown()) return show(state.window);
    const count = byId("window-count").valueAsNumber;
    if (count !== tallyOf(state.window)?.count) tally(count);
    byId("view").focus();
    show(state.window + 1);
  };
  watch(["facts"], frame);
  watch(["work", "unsent", "window"], showAudit);
}
