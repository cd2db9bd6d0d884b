// Building elements, writing numbers, and saving files.

const GREY = "#8793a0", DARK = "#3e4c59";

const byId = (id) => document.getElementById(id);
const on = (id, type, handler) => byId(id).addEventListener(type, handler, { passive: false });
const whole = new Intl.NumberFormat("en").format;
const counted = (count, one, many = `${one}s`) => `${whole(count)} ${count === 1 ? one : many}`;
const rounded = (value, digits = 3) => String(Number(value.toPrecision(digits)));
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const clipped = (text, most) => (text.length > most ? `${text.slice(0, most - 1).toWellFormed()}…` : text);
// Only all is 100%, and only none is 0%.
const percent = (share) => `${share > 0 && share < 1 ? clamp(Math.round(100 * share), 1, 99) : 100 * share}%`;

// Strings among the content become text nodes: a name is never parsed as markup.
function fill(element, attributes, content) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...content);
  return element;
}
const html = (tag, attributes, ...content) =>
  fill(document.createElement(tag), attributes, content);
const svg = (tag, attributes, ...content) =>
  fill(document.createElementNS(byId("links").namespaceURI, tag), attributes, content);
const swatch = (paint) => html("span", { class: "swatch", style: `background:${paint}` });
const faint = (text) => html("span", { class: "faint" }, text);
const classes = (kinds) => Object.keys(kinds).filter((kind) => kinds[kind]).join(" ");

// Replace only the children that differ, which spares the browser most of its layout and painting.
function update(id, children) {
  const old = [...byId(id).children];
  children.slice(0, old.length).forEach((child, at) => old[at].isEqualNode(child) || old[at].replaceWith(child));
  old.slice(children.length).forEach((child) => child.remove());
  byId(id).append(...children.slice(old.length));
}

// Run the action that belongs to the key, in place of the browser's own.
function onKeys(id, actions) {
  on(id, "keydown", (event) => {
    if (!actions[event.key] || event.altKey || event.ctrlKey || event.metaKey || event.isComposing) return;
    event.preventDefault();
    actions[event.key](event);
  });
}

let noticeTimer;
function notify(text) {
  byId("notice").textContent = text;
  clearTimeout(noticeTimer);
  if (text) noticeTimer = setTimeout(notify, 7000, "");
}

function download(fileName, type, ...parts) {
  const href = URL.createObjectURL(new Blob(parts, { type }));
  html("a", { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

// The reverse of `_packed` in page.py.
function unpack(text) {
  const letters = atob(text), bytes = new Uint8Array(letters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = letters.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}
