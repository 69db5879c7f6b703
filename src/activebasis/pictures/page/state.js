// The run's data, and what the reader has chosen. Names are only ever set as text, never as HTML.

const byId = (id) => document.getElementById(id);
const run = JSON.parse(byId("run").textContent);
const pages = [...document.querySelectorAll("script.entry")].map(readPage);
const marks = pages.flatMap((page) => page.marks).sort((a, b) => b.score - a.score);

const state = {
  page: pages[0],
  enabled: run.templates.map(() => true),
  minScore: null, // Until the reader moves it, a match counts if the run counted it.
};

function readPage(script) {
  const page = JSON.parse(script.textContent);
  page.title = page.page ? `${page.name}, page ${page.page}` : page.name;
  page.marks = page.marks.map(
    // Half a pixel is added because a canvas, like a box, measures from the pixel's corner.
    ([template, score, accepted, x, y, width, height, tilt, unit, strokes, outline, crop]) => ({
      page, template, score, accepted, x: x + 0.5, y: y + 0.5, width, height, tilt,
      size: Math.max(width, height), unit, strokes, outline, crop,
    }),
  );
  return page;
}

const isEnabled = (mark) => state.enabled[mark.template];
const passes = (mark) => (state.minScore === null ? mark.accepted : mark.score >= state.minScore);

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// Returns a function that does the work once in the next frame, however often it is called.
function oncePerFrame(work) {
  let request;
  return () => {
    cancelAnimationFrame(request);
    request = requestAnimationFrame(work);
  };
}

function showFlag(id, text) {
  const [code, button] = byId(id).children;
  byId(id).hidden = !text;
  code.textContent = text;
  button.textContent = "Copy";
  button.onclick = async () => {
    getSelection().selectAllChildren(code); // A page served over plain HTTP has no clipboard.
    await navigator.clipboard.writeText(text);
    button.textContent = "Copied";
  };
}

// Double quotes suit every shell, but only single ones keep $, ` and the like literal.
function shellWord(text) {
  if (/^[\w./:,][\w./:,+-]*$/.test(text)) return text;
  return /["$`!\\]/.test(text) ? `'${text.replaceAll("'", "'\\''")}'` : `"${text}"`;
}
