// Building elements, and writing numbers.

const GREY = "#8793a0";

const byId = (id) => document.getElementById(id);
const on = (id, type, handler) => byId(id).addEventListener(type, handler);
const whole = new Intl.NumberFormat("en").format;
const counted = (count, one, many) => `${whole(count)} ${count === 1 ? one : many}`;
const rounded = (value) => String(Number(value.toPrecision(3)));
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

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
    if (!actions[event.key] || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    actions[event.key]();
  });
}
