// Starts the report's parts.

import { byId } from "../dom.js";
import { startCloseCalls } from "./calls.js";
import { startCounts } from "./counts.js";
import { startPicture } from "./picture.js";
import { startPlots } from "./plots.js";
import { startRules } from "./rules.js";
import { startScores } from "./scores.js";
import { change, pages } from "./state.js";

startCounts();
startScores();
if (pages.length) {
  const showMark = startPicture();
  startCloseCalls(showMark);
  startRules(showMark);
} else byId("viewer").hidden = true;
change({ minScore: null });
startPlots();
