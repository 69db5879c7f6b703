// The dialog of groups and gates, with the figure that compares the groups.

import { byId } from "../../pictures/page/dom.js";
import { edit } from "./server.js";
import { state, watch } from "./state.js";

const FOLDER = "folder";

function showPattern() {
  byId("pattern").hidden = byId("pattern").disabled = byId("group").value !== "pattern";
}

function open() {
  const { group, gates } = state.work.plan;
  byId("group").value = group === FOLDER ? FOLDER : group ? "pattern" : "";
  byId("pattern").value = group === FOLDER ? "" : (group ?? "");
  byId("gates").value = Object.entries(gates).map((gate) => gate.join("=")).join("; ");
  byId("plan-problem").textContent = "";
  showPattern();
  byId("study-dialog").showModal();
}

function apply(event) {
  event.preventDefault();
  const say = (text) => (byId("plan-problem").textContent = text);
  const texts = byId("gates").value.split(";").filter((text) => text.trim());
  const gates = texts.map((text) => text.match(/^\s*([^=<>!]+?)\s*=([^=].*)$/)?.slice(1));
  if (gates.includes(undefined)) return say("A gate is NAME=COLUMN>VALUE, such as big=area>300.");
  if (new Map(gates).size < gates.length) return say("Each gate needs a name of its own.");
  const group = byId(byId("group").value === "pattern" ? "pattern" : "group").value || null;
  say("");
  edit("plan", { group, gates: Object.fromEntries(gates), sheet: state.work.plan.sheet }, say);
}

function showStudy() {
  const { grouped, model, published } = state.work;
  byId("study").hidden = !model.version;
  byId("plots").hidden = !published;
  byId("plots-awaited").hidden = Boolean(published);
  const [figure, src] = [byId("figure"), `written/groups.svg?${published}`];
  if (!published || !grouped) figure.hidden = true;
  else if (figure.getAttribute("src") !== src) figure.src = src;
  else figure.hidden = !figure.naturalWidth;
}

export function startStudy() {
  byId("study").onclick = open;
  byId("group").onchange = showPattern;
  byId("plan").onsubmit = apply;
  byId("figure").onload = showStudy;
  watch(["work"], showStudy);
}
