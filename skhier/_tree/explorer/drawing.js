// Draws the rows that are in sight and no others, so the cost does not grow with the tree.

const ROW = 22, AXIS = 42, MARGIN = 22, MIX_WIDTH = 84, MIX_PARTS = 12;
const CUT_PARTS = ["cut", "handle"]; // the line lies under the knobs, its handle over the axis

const byId = (id) => document.getElementById(id);
const counted = (count, one, many) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
const rounded = (value) => String(Number(value.toPrecision(3)));

// Strings among the content become text nodes: a name is never parsed as markup.
function fill(element, attributes, content) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...content);
  return element;
}
const html = (tag, attributes, ...content) =>
  fill(document.createElement(tag), attributes, content);
const svg = (tag, attributes, ...content) =>
  fill(document.createElementNS(byId("picture").namespaceURI, tag), attributes, content);

class Drawing {
  constructor(tree) {
    this.tree = tree;
    this.scroller = byId("scroller");
    // Identical rows merge at heights too near 0 for an axis to span.
    this.topHeight = tree.height(tree.root) > 1e-200 ? 1.04 * tree.height(tree.root) : 1;
  }

  x(height) { return this.leafX - (height / this.topHeight) * (this.leafX - MARGIN); }
  y(node) { return AXIS + ROW * this.tree.place[node] - this.scrolled; }
  inSight(top, bottom = top) { return bottom > AXIS - ROW && top < this.height + ROW; }

  heightAt(clientX) {
    const x = clientX - this.scroller.getBoundingClientRect().left;
    return this.topHeight * Math.min(1, Math.max(0, (this.leafX - x) / (this.leafX - MARGIN)));
  }

  scrollTo(node) {
    this.draw();
    const y = this.y(node);
    if (y < AXIS + ROW / 2 || y > this.height - ROW / 2) {
      this.scroller.scrollTop += y - this.height / 2;
      this.draw();
    }
  }

  draw() {
    const { tree, scroller } = this;
    this.width = scroller.clientWidth;
    this.height = scroller.clientHeight;
    this.leafX = Math.max(0.35 * this.width, this.width - (tree.data.labels ? 400 : 280));
    byId("picture").style.height = `${this.height}px`;
    byId("spacer").style.height = `${Math.max(this.height, AXIS + ROW * tree.rows.length + 8)}px`;
    this.scrolled = scroller.scrollTop;

    const firstRow = Math.max(0, Math.floor(this.scrolled / ROW));
    const rows = tree.rows.slice(firstRow, firstRow + Math.ceil(this.height / ROW));
    const joints = tree.joints.filter((node) =>
      this.inSight(this.y(tree.first(node)), this.y(tree.second(node))));
    const knobs = [...joints, ...rows].filter((node) => !tree.isLeaf(node));
    byId("rows").replaceChildren(...rows.map((node) => this.row(node)));
    byId("links").replaceChildren(...joints.map((node) => this.link(node)));
    byId("knobs").replaceChildren(...knobs.map((node) => this.knob(node)));
    byId("axis").replaceChildren(...this.axis());
    for (const id of CUT_PARTS) {
      byId(id).setAttribute("transform", `translate(${this.x(tree.cutHeight)})`);
    }
  }

  part(kind, node, isSelected, ...content) {
    const attributes = { class: isSelected ? `${kind} selected` : kind, "data-node": node };
    return svg("g", attributes, ...content);
  }

  row(node) {
    const { tree, leafX } = this;
    const y = this.y(node), color = tree.color(node);
    const isSelected = tree.selected !== tree.root && tree.contains(tree.selected, node);
    const row = this.part("row", node, isSelected,
      svg("rect", { class: "band", y: y - ROW / 2, width: this.width, height: ROW }));
    if (!tree.isLeaf(node)) {
      const half = 3 + (6.5 * Math.log(tree.size[node])) / Math.log(tree.n);
      const d = `M${this.x(tree.height(node))} ${y}L${leafX} ${y - half}v${2 * half}z`;
      row.append(svg("path", { class: "wedge", d, fill: color, stroke: color }));
    }
    const group = tree.isAboveCut(node) ? "several" : `group ${tree.group(node)}`;
    row.append(svg("text", { class: "faint", x: leafX + 8, y }, group));
    let x = leafX + 30 + 7 * (5 + String(tree.groups - 1).length);
    if (tree.data.labels) {
      row.append(...this.mixBar(node, x, y));
      x += MIX_WIDTH + 10;
    }
    const name = tree.isLeaf(node) ? tree.name(node) : counted(tree.size[node], "leaf", "leaves");
    const caption = svg("text", { class: "name", x, y }, name);
    if (tree.data.labels) {
      const [code, count] = tree.mix(node)[0];
      const share = tree.isLeaf(node) ? "" : ` (${Math.floor((100 * count) / tree.size[node])}%)`;
      caption.append(svg("tspan", { class: "faint", dx: 8 }, tree.data.classes[code] + share));
    }
    row.append(caption);
    return row;
  }

  mixBar(node, x, y) {
    const piece = (width, color) => svg("rect", { x, y: y - 5, width, height: 10, fill: color });
    const pieces = [piece(MIX_WIDTH, "#dde2e7")];
    for (const [code, count] of this.tree.mix(node).slice(0, MIX_PARTS)) {
      const width = (MIX_WIDTH * count) / this.tree.size[node];
      pieces.push(piece(width, this.tree.data.colors[code]));
      x += width;
    }
    return pieces;
  }

  link(node) {
    const { tree } = this;
    const x = this.x(tree.height(node));
    const isSelected = tree.selected !== tree.root && tree.contains(tree.selected, node);
    const link = this.part("link", node, isSelected);
    for (const child of [tree.first(node), tree.second(node)]) {
      const d = `M${x} ${this.y(node)}V${this.y(child)}H${this.x(tree.height(child))}`;
      // The line that leads to a branch selects that branch.
      link.append(svg("path", { d, stroke: tree.color(child) }));
      link.append(svg("path", { d, class: "reach", "data-node": child }));
    }
    return link;
  }

  knob(node) {
    const { tree } = this;
    const x = this.x(tree.height(node)), y = this.y(node), stroke = tree.color(node);
    const sign = `M${x - 3} ${y}h6` + (tree.isOpen(node) ? "" : `M${x} ${y - 3}v6`);
    return this.part("knob", node, node === tree.selected,
      svg("circle", { cx: x, cy: y, r: 5.5, stroke }), svg("path", { d: sign, stroke }));
  }

  axis() {
    const parts = [svg("rect", { width: this.width, height: AXIS - 2 })];
    const rough = (this.topHeight * 70) / Math.max(70, this.leafX);
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
    let d = `M${MARGIN} ${AXIS - 3}H${this.leafX}`;
    for (let tick = 0; tick * step <= this.topHeight; tick++) {
      const x = this.x(tick * step);
      d += `M${x} ${AXIS - 3}v-4`;
      parts.push(svg("text", { class: "faint", x, y: AXIS - 14 }, rounded(tick * step)));
    }
    parts.push(svg("text", { class: "faint", x: this.leafX + 36, y: AXIS - 14 }, "height"));
    return [...parts, svg("path", { d })];
  }
}
