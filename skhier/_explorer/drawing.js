// Draws the rows that are in sight and no others, so the cost does not grow with the tree.

const ROW = 26; // pixels, as in the style sheet
const SPARE_ROWS = 8; // beyond each edge, so that scrolling shows no gap
const MARGIN = 22, INDENT = 12, MIX_PARTS = 12, PREVIEWED_NAMES = 4;

class Drawing {
  constructor(outline) {
    const { tree } = outline;
    Object.assign(this, { outline, tree, state: outline.state, scroller: byId("scroller") });
    // Identical rows merge at heights too near 0 for an axis to span.
    this.topHeight = tree.height(tree.root) > 1e-200 ? 1.04 * tree.height(tree.root) : 1;
    this.draggedTo = null; // the height of the cut while it is held
  }

  x(height) { return this.leafX - (height / this.topHeight) * (this.leafX - MARGIN); }
  y(node) { return ROW * (this.outline.place[node] - this.firstRow); }
  heightAt(x) { return this.topHeight * clamp((this.leafX - x) / (this.leafX - MARGIN), 0, 1); }

  // The lowest and the highest height at which a cut gives the present number of groups.
  cutRange() {
    const { tree } = this, lowestUndone = 2 * tree.n - this.state.count;
    const top = lowestUndone > tree.root ? this.topHeight : tree.height(lowestUndone);
    return [tree.height(lowestUndone - 1), top];
  }

  cutHeight() {
    const [low, high] = this.cutRange();
    return clamp(this.draggedTo ?? (low + high) / 2, low, high);
  }

  scrollTo(node) {
    const { outline, scroller } = this;
    this.fitSpacer();
    const y = ROW * (outline.isRow(node) ? outline.rows.indexOf(node) + 0.5 : outline.place[node]);
    const nearest = clamp(scroller.scrollTop, y + ROW - scroller.clientHeight, y - ROW);
    const isFar = Math.abs(nearest - scroller.scrollTop) > 2 * ROW;
    scroller.scrollTop = isFar ? y - scroller.clientHeight / 2 : nearest;
  }

  fitSpacer() { byId("spacer").style.height = `${ROW * this.outline.rows.length}px`; }
  topRow() { return Math.max(0, Math.floor(this.scroller.scrollTop / ROW) - SPARE_ROWS); }

  followScroll() {
    if (Math.abs(this.topRow() - this.firstRow) > SPARE_ROWS / 2) this.draw();
  }

  draw() {
    const { outline, tree, scroller, state } = this;
    this.fitSpacer();
    this.leafX = byId("axis").clientWidth - 6;
    this.firstRow = this.topRow();
    const count = Math.ceil(scroller.clientHeight / ROW) + 2 * SPARE_ROWS;
    const rows = outline.rows.slice(this.firstRow, this.firstRow + count);
    const joints = outline.joints.filter((node) =>
      this.y(tree.second(node)) > 0 && this.y(tree.first(node)) < ROW * count);
    const folded = rows.filter((node) => !tree.isLeaf(node) && !outline.isOpen(node));

    byId("window").style.top = `${ROW * this.firstRow}px`;
    update("rows", rows.map((node, at) => this.row(node, this.firstRow + at)));
    update("links", [...folded.map((node) => this.wedge(node)), ...joints.map((node) => this.link(node))]);
    update("knobs", [...joints, ...folded].map((node) => this.knob(node)));
    update("ticks", this.ticks());
    for (const id of ["cut", "handle"]) byId(id).style.left = `${this.x(this.cutHeight())}px`;
    const active = rows.includes(state.selected) ? `row-${state.selected}` : "";
    scroller.setAttribute("aria-activedescendant", active);
  }

  inSelection(node) {
    const { selected } = this.state;
    return node === selected || (selected !== this.tree.root && this.tree.contains(selected, node));
  }

  row(node, index) {
    const { outline, tree } = this;
    const named = outline.named(node), indent = outline.indents[index];
    const name = named?.name ?? (tree.isLeaf(node) ? tree.name(node) : this.preview(node));
    const group = named || !this.state.level ? outline.group(node) || "several" : "";
    const kinds = { heading: outline.isOpen(node), selected: this.inSelection(node) };
    const row = html("div", {
      id: `row-${node}`, "data-node": node, role: "treeitem",
      class: ["row columns", ...Object.keys(kinds).filter((kind) => kinds[kind])].join(" "),
      "aria-level": indent + 1, "aria-selected": node === this.state.selected,
    },
      html("span", { class: "what", style: `margin-left:${INDENT * indent}px`, title: name },
        ...(outline.labelling ? [] : [swatch(outline.color(node))]),
        html("span", { class: "group" }, group),
        html("span", { class: named || tree.isLeaf(node) ? "name" : "name faint" }, name)),
      html("span", { class: "size" }, whole(tree.size[node])),
      html("span", { class: "mix" }, ...(outline.labelling ? this.mix(node) : [])));
    if (!tree.isLeaf(node)) row.setAttribute("aria-expanded", outline.isOpen(node));
    return row;
  }

  preview(node) {
    const first = this.tree.leaves(node).subarray(0, PREVIEWED_NAMES);
    const names = Array.from(first, (leaf) => this.tree.name(leaf)).join(", ");
    return this.tree.size[node] > first.length ? `${names}, …` : names;
  }

  // A bar of the labels' shares with the commonest in words, or the traced label's share alone.
  mix(node) {
    const { labelling } = this.outline, { traced } = this.state;
    const { parts, total } = labelling.mix(node);
    if (!total) return [html("span", { class: "top faint" }, "no label")];
    const shown = parts.filter(([code], rank) => (traced === null ? rank < MIX_PARTS : code === traced));
    const described = ([code, count]) =>
      (total > 1 ? `${Math.floor((100 * count) / total)}% ` : "") + labelling.classes[code];
    const pieces = shown.map(([code, count]) => html("span", {
      style: `width:${(100 * count) / total}%;background:${labelling.paint(code)}`,
      title: described([code, count]),
    }));
    const words = shown.length ? described(shown[0]) : "";
    return [
      html("span", { class: "stack" }, ...pieces),
      html("span", { class: "top faint", title: words }, words),
    ];
  }

  wedge(node) {
    const { tree } = this, y = this.y(node), color = this.outline.color(node);
    const half = 3 + (8 * Math.log(tree.size[node])) / Math.log(tree.n);
    const d = `M${this.x(tree.height(node))} ${y}L${this.leafX} ${y - half}v${2 * half}z`;
    return svg("path", { class: "wedge", d, fill: color, stroke: color });
  }

  link(node) {
    const { tree } = this, x = this.x(tree.height(node));
    const isBold = node !== tree.root && this.inSelection(node);
    const link = svg("g", { class: isBold ? "link selected" : "link" });
    for (const child of [tree.first(node), tree.second(node)]) {
      const d = `M${x} ${this.y(node)}V${this.y(child)}H${this.x(tree.height(child))}`;
      // The line that leads to a branch selects that branch.
      link.append(svg("path", { d, stroke: this.outline.color(child) }));
      link.append(svg("path", { d, class: "reach", "data-node": child }));
    }
    return link;
  }

  knob(node) {
    const x = this.x(this.tree.height(node)), y = this.y(node), stroke = this.outline.color(node);
    const sign = `M${x - 3} ${y}h6` + (this.outline.isOpen(node) ? "" : `M${x} ${y - 3}v6`);
    const kind = node === this.state.selected ? "knob selected" : "knob";
    return svg("g", { class: kind, "data-node": node },
      svg("circle", { cx: x, cy: y, r: 5.5, stroke }), svg("path", { d: sign, stroke }));
  }

  ticks() {
    const rough = (this.topHeight * 45) / Math.max(45, this.leafX);
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
    const ticks = Array.from({ length: Math.floor(this.topHeight / step) + 1 }, (_, tick) =>
      html("span", { style: `left:${this.x(tick * step)}px` }, rounded(tick * step)));
    return [html("span", { class: "unit" }, "Height"), ...ticks];
  }
}
