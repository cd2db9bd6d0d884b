// Draws the tree's rows that are in sight and no others, so the cost does not grow with the tree.

const ROW = 26; // pixels, as in the style sheet
const SPARE_ROWS = 8; // beyond each edge, so that scrolling shows no gap
const MARGIN = 22, INDENT = 11, MIX_PARTS = 12, PREVIEWED_NAMES = 4, MOST_STRETCH = 4096;

class Drawing {
  constructor(outline, coloring) {
    Object.assign(this, { outline, coloring, state: outline.state, scroller: byId("scroller") });
    this.draggedTo = null; // the height of the cut while it is held
  }

  get tree() { return this.outline.tree; }
  // Identical rows merge at heights too near 0 for an axis to span.
  get topHeight() { return this.tree.height(this.tree.root) > 1e-200 ? 1.04 * this.tree.height(this.tree.root) : 1; }
  get axis() { return this.state.axis ?? [0, this.topHeight]; }

  x(height) {
    const [low, high] = this.axis;
    return clamp(this.leafX - ((height - low) / (high - low)) * (this.leafX - MARGIN), -MARGIN, this.leafX);
  }

  y(node) { return ROW * (this.outline.place[node] - this.firstRow); }

  heightAt(x) {
    const [low, high] = this.axis;
    return clamp(low + ((high - low) * (this.leafX - x)) / (this.leafX - MARGIN), 0, this.topHeight);
  }

  setAxis(low, span) {
    span = Math.max(span, this.topHeight / MOST_STRETCH);
    low = clamp(low, 0, this.topHeight - span);
    this.state.axis = span < this.topHeight ? [low, low + span] : null;
  }

  // Stretch the axis about a height: by default that of the cut, or else of the selection.
  zoom(factor, about = this.state.level === CUT ? this.cutHeight() : this.tree.height(this.state.selected)) {
    const [low, high] = this.axis;
    this.setAxis(about - (about - low) / factor, (high - low) / factor);
    this.showHeight(about);
  }

  showHeight(height) {
    const [low, high] = this.axis;
    if (height < low || height > high) this.setAxis(height - (high - low) / 2, high - low);
  }

  // A height at which a cut gives the present number of groups.
  cutHeight() {
    const { tree } = this, lowestUndone = 2 * tree.n - this.state.count;
    const low = tree.height(lowestUndone - 1), high = lowestUndone > tree.root ? this.topHeight : tree.height(lowestUndone);
    return clamp(this.draggedTo ?? (low + high) / 2, low, high);
  }

  scrollToSelection() {
    const { outline, scroller } = this;
    this.fitSpacer();
    const y = ROW * (outline.nearRow + 0.5);
    const nearest = clamp(scroller.scrollTop, y + ROW - scroller.clientHeight, y - ROW);
    const isFar = Math.abs(nearest - scroller.scrollTop) > 2 * ROW;
    scroller.scrollTop = isFar ? y - scroller.clientHeight / 3 : nearest;
  }

  fitSpacer() { byId("spacer").style.height = `${ROW * this.outline.rows.length}px`; }
  topRow() { return Math.max(0, Math.floor(this.scroller.scrollTop / ROW) - SPARE_ROWS); }

  followScroll() {
    if (Math.abs(this.topRow() - this.firstRow) > SPARE_ROWS / 2) this.draw();
  }

  draw() {
    const { outline, tree, scroller } = this;
    this.fitSpacer();
    this.leafX = byId("axis").clientWidth - 6;
    this.firstRow = this.topRow();
    const count = Math.ceil(scroller.clientHeight / ROW) + 2 * SPARE_ROWS;
    const rows = outline.rows.slice(this.firstRow, this.firstRow + count);
    const joints = outline.joints.filter((node) =>
      this.y(tree.second(node)) > 0 && this.y(tree.first(node)) < ROW * count);
    const folded = [...new Set(rows.map(({ node }) => node))].filter((node) => !tree.isLeaf(node) && !outline.isOpen(node));

    byId("window").style.top = `${ROW * this.firstRow}px`;
    update("rows", rows.map((row, at) => this.row(row, this.firstRow + at)));
    update("links", [...folded.map((node) => this.wedge(node)), ...joints.map((node) => this.link(node))]);
    update("knobs", [...joints, ...folded].map((node) => this.knob(node)));
    update("ticks", this.ticks());
    for (const id of ["cut", "handle"]) byId(id).style.left = `${this.x(this.cutHeight())}px`;
    scroller.setAttribute("aria-activedescendant", scroller.querySelector("[aria-selected=true]")?.id ?? "");
  }

  inSelection(node) {
    const { selected, picked } = this.state;
    return !picked && selected !== this.tree.root && this.tree.contains(selected, node);
  }

  row({ node, indent, nth }, index) {
    const { outline, tree, state } = this, here = outline.groupsAt(node), group = here[nth];
    const isNamed = group && !group.isCut;
    const own = tree.isLeaf(node) ? rowTitle(node) : this.preview(node);
    const isOwn = index === outline.ownRow && !state.picked, isOpen = outline.isOpen(node);
    const marked = outline.found ?? state.picked, found = marked ? this.countIn(marked, node) : 0;
    const kinds = classes({
      "row columns": true, heading: group && (isOpen || nth + 1 < here.length),
      selected: isOwn || (this.inSelection(node) && index >= outline.nearRow),
      holds: !isOpen && !state.picked && outline.ownRow < 0 && tree.contains(node, state.selected),
      other: outline.other && tree.contains(outline.other.node, node),
    });
    const row = html("div", {
      id: `row-${index}`, class: kinds, "data-node": node, "data-nth": nth,
      role: "treeitem", "aria-level": indent + 1, "aria-selected": isOwn,
    },
      html("span", { class: "what", style: `margin-left:${INDENT * indent}px`, title: isNamed ? group.name : own },
        ...(group && !outline.labelling ? [swatch(this.coloring.ofNode(node))] : []),
        html("span", { class: group?.isCut ? "group cut" : "group" }, (group?.isCut ? group.name : group?.path) ?? ""),
        html("span", { class: isNamed || tree.isLeaf(node) ? "name" : "name faint" }, isNamed ? group.name : group && isOpen ? "" : own),
        ...(found ? [html("span", { class: "found", title: "Rows found here" }, whole(found))] : [])),
      html("span", { class: "size" }, whole(tree.size[node])),
      html("span", { class: "mix" }, ...this.mix(node)));
    if (!tree.isLeaf(node)) row.setAttribute("aria-expanded", isOpen);
    return row;
  }

  // How many of some rows lie under a node.
  countIn(rows, node) {
    const { tree } = this;
    if (rows !== this.countedRows || tree !== this.countedTree) {
      Object.assign(this, { countedRows: rows, countedTree: tree, before: new Int32Array(tree.n + 1) });
      for (const row of rows) this.before[tree.start[row] + 1] = 1;
      for (let at = 0; at < tree.n; at++) this.before[at + 1] += this.before[at];
    }
    return this.before[tree.start[node] + tree.size[node]] - this.before[tree.start[node]];
  }

  preview(node) {
    const first = this.tree.leaves(node).subarray(0, PREVIEWED_NAMES), names = Array.from(first, rowTitle).join(", ");
    return this.tree.size[node] > first.length ? `${names}, …` : names;
  }

  // A bar of the labels' shares with the commonest in words, or the traced label's share alone.
  // While the colours mean something else, the bar is grey.
  mix(node) {
    const colored = this.outline.labelling, labelling = this.outline.truth, { traced } = this.state;
    if (!labelling) return [];
    const { parts, total } = labelling.branchMix(this.tree, node);
    if (!total) return [html("span", { class: "top faint" }, "no label")];
    const shown = parts.filter(([code], rank) => (traced === null ? rank < (colored ? MIX_PARTS : 1) : code === traced));
    const pieces = shown.map(([code, count]) => html("span", {
      style: `width:${(100 * count) / total}%;background:${colored ? labelling.paint(code) : GREY}`,
      title: `${percent(count / total)} ${labelling.classes[code]}`,
    }));
    const [code, count = 0] = shown[0] ?? [], title = labelling.classes[code] ?? "";
    return [
      html("span", { class: "stack" }, ...pieces),
      html("span", { class: "share faint", title }, count ? percent(count / total) : ""),
      html("span", { class: "top faint", title }, title),
    ];
  }

  wedge(node) {
    const { tree } = this, y = this.y(node), color = this.coloring.ofNode(node);
    const half = 3 + (8 * Math.log(tree.size[node])) / Math.log(tree.n);
    const d = `M${this.x(tree.height(node))} ${y}L${this.leafX} ${y - half}v${2 * half}z`;
    return svg("path", { class: "wedge", d, fill: color, stroke: color });
  }

  link(node) {
    const { tree } = this, x = this.x(tree.height(node));
    const link = svg("g", { class: this.inSelection(node) ? "link selected" : "link" });
    for (const child of [tree.first(node), tree.second(node)]) {
      const d = `M${x} ${this.y(node)}V${this.y(child)}H${this.x(tree.height(child))}`;
      // The line that leads to a branch selects that branch.
      link.append(svg("path", { d, stroke: this.coloring.ofNode(child) }));
      link.append(svg("path", { d, class: "reach", "data-node": child }));
    }
    return link;
  }

  // An open branch that is no group shows its knob only under the pointer, which keeps the tree clear.
  knob(node) {
    const { outline } = this, isOpen = outline.isOpen(node);
    const x = this.x(this.tree.height(node)), y = this.y(node), stroke = this.coloring.ofNode(node);
    const sign = `M${x - 3} ${y}h6` + (isOpen ? "" : `M${x} ${y - 3}v6`);
    const kinds = { knob: true, selected: node === this.state.selected, minor: isOpen && !outline.groupsAt(node).length };
    return svg("g", { class: classes(kinds), "data-node": node },
      svg("circle", { cx: x, cy: y, r: 5.5, stroke }), svg("path", { d: sign, stroke }));
  }

  ticks() {
    const [low, high] = this.axis, room = Math.max(45, 11 * rounded(high, 1 + Math.ceil(Math.log10(high / (high - low)))).length);
    const rough = ((high - low) * room) / Math.max(room, this.leafX);
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough), first = Math.ceil(low / step);
    return Array.from({ length: Math.floor(high / step) + 1 - first }, (_, at) =>
      html("span", { style: `left:${this.x((first + at) * step)}px`, title: "Height" }, rounded((first + at) * step, 6)));
  }
}
