// Starts the report's parts.

import { byId } from "../dom.js";
import { startCloseCalls } from "./calls.js";
import { startCounts } from "./counts.js";
import { startPicture } from "./picture.js";
import { startScores } from "./scores.js";
import { change, pages } from "./state.js";

startCounts();
startScores();
if (pages.length) startCloseCalls(startPicture());
else byId("viewer").hidden = true;
change({ minScore: null });
