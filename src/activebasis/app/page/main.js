// Starts the page's parts. Each watches the state, and none calls another to redraw.

import { showOverflow } from "../../pictures/page/dom.js";
import { startAudit } from "./audit.js";
import { startCaption } from "./caption.js";
import { currentRow } from "./derived.js";
import { startDoubts } from "./doubts.js";
import { startKinds } from "./kinds.js";
import { startLook } from "./look.js";
import { startPicture } from "./picture.js";
import { startRegions } from "./regions.js";
import { startRules } from "./rules.js";
import { startSelect } from "./select.js";
import { poll, showImage } from "./server.js";
import { startShortcuts } from "./shortcuts.js";
import { state } from "./state.js";
import { startStatus } from "./status.js";
import { startStudy } from "./study.js";
import { startTable } from "./table.js";
import { startTakeaway } from "./takeaway.js";
import { startTools } from "./tools.js";
import { startUploads } from "./uploads.js";

// In this order they watch: the viewer must have an image before a tool frames a part of it.
const parts = [
  startStatus, startKinds, startLook, startTools, startPicture, startSelect, startRegions,
  startDoubts, startAudit, startRules, startStudy, startCaption, startTable, startTakeaway,
];
for (const start of parts) start();
document.querySelectorAll(".scroll").forEach(showOverflow);

const remembered = state.image;
await poll();
if (state.image === remembered && currentRow()) showImage(remembered);
startUploads();
startShortcuts();
