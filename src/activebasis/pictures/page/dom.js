// Small helpers for both pages. Names are only ever set as text, never as HTML.

export const byId = (id) => document.getElementById(id);
export const figure = (count) => count.toLocaleString("en");
export const plural = (count, noun) => `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function swatch(colour) {
  const node = element("i", { className: "swatch" });
  node.style.background = colour;
  return node;
}

// Returns a function that does the work once in the next frame, however often it is called.
export function oncePerFrame(work) {
  let request;
  return () => {
    cancelAnimationFrame(request);
    request = requestAnimationFrame(work);
  };
}

// Returns a function that gives the number of items with a key.
export function tally(items, keyOf) {
  const counts = new Map();
  for (const item of items) counts.set(keyOf(item), (counts.get(keyOf(item)) ?? 0) + 1);
  return (key) => counts.get(key) ?? 0;
}

// Whether a key belongs to a field or a dialog, and so is no shortcut. The focus can leave a dialog.
export const isTyping = ({ target }) =>
  Boolean(document.querySelector("dialog[open]")) ||
  Boolean(target.closest?.("select, input:is([type=text], [type=search], [type=number])"));

// The second click of a double click would act on whatever the first has put there.
export const once = (action) => (event) => event.detail > 1 || action(event);

// Fills an element that holds a <code> and a button that copies it; no text hides it.
export function showCommand(id, text) {
  const [code, button] = byId(id).children;
  byId(id).hidden = !text;
  if (code.textContent === (text ?? "")) return;
  code.textContent = text;
  button.textContent = "Copy";
  button.onclick = async () => {
    getSelection().selectAllChildren(code); // A page served over plain HTTP has no clipboard.
    await navigator.clipboard.writeText(text);
    button.textContent = "Copied";
  };
}

// Double quotes suit every shell, but only single ones keep $, ` and the like literal.
export function shellWord(text) {
  if (/^[\w./:,][\w./:,+-]*$/.test(text)) return text;
  return /["$`!\\]/.test(text) ? `'${text.replaceAll("'", "'\\''")}'` : `"${text}"`;
}

// Keeps the classes "more-above", "more-below" and "more-right" true of a list that scrolls.
export function showOverflow(list) {
  const mark = () => {
    list.classList.toggle("more-above", list.scrollTop > 1);
    list.classList.toggle("more-below", list.scrollTop + list.clientHeight < list.scrollHeight - 1);
    list.classList.toggle("more-right", list.scrollLeft + list.clientWidth < list.scrollWidth - 1);
  };
  const observer = new ResizeObserver(mark);
  for (const node of [list, ...list.children]) observer.observe(node);
  list.addEventListener("scroll", mark);
}
