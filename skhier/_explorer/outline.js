// What the reader has chosen (groups, colours, folds and selection), and the rows that follow.

const FIRST_ROWS = 24; // that a cut shows before anything is folded or unfolded

class Outline {
  constructor(tree, labellings, state) {
    Object.assign(this, { tree, labellings, place: new Float64Array(tree.root + 1) });
    // All that the browser's history must keep. Level 0 means the cut into `count` groups.
    this.state = state ?? {
      level: tree.depth, count: tree.data.count, colorBy: tree.data.colorBy,
      traced: null, selected: tree.root, opened: null,
    };
    this.regroup();
    if (!state) this.resetFolds();
  }

  get labelling() { return this.labellings[this.state.colorBy]; }

  // Find the nodes above the groups, the groups' own branches, and the group at each position.
  regroup() {
    const { tree } = this, { level, count } = this.state;
    this.isAbove = new Uint8Array(tree.root + 1);
    if (!level) this.isAbove.fill(1, 2 * tree.n - count);
    for (const group of tree.data.named.filter((group) => group.level <= level)) {
      let node = tree.parent[group.node];
      for (; node >= 0 && !this.isAbove[node]; node = tree.parent[node]) this.isAbove[node] = 1;
    }
    this.branchAt = new Int32Array(tree.n);
    for (let node = 0; node <= tree.root; node++) {
      if (this.isAbove[node] || (node < tree.root && !this.isAbove[tree.parent[node]])) continue;
      this.branchAt.fill(node, tree.start[node], tree.start[node] + tree.size[node]);
    }
    // A cut's groups are numbered in the order of their first rows, as Dendrogram.cut does.
    this.numbers = new Int32Array(tree.root + 1).fill(-1);
    this.groupCount = 0;
    for (let leaf = 0; leaf < tree.n; leaf++) {
      if (this.numbers[this.branch(leaf)] < 0) this.numbers[this.branch(leaf)] = this.groupCount++;
    }
  }

  branch(node) { return this.branchAt[this.tree.start[node]]; }
  named(node) { return this.state.level ? this.tree.named.get(node) : undefined; }

  // The path or the number of the group that holds a node, or "" for a node above the groups.
  group(node) {
    if (this.named(node)) return this.named(node).path;
    if (this.isAbove[node]) return "";
    const branch = this.branch(node);
    return this.state.level ? this.named(branch)?.path ?? "" : String(this.numbers[branch]);
  }

  // With labels a group takes the colour of its commonest one, so that a colour has one meaning.
  color(node) {
    const { labelling } = this, { colors } = this.tree.data;
    if (labelling) {
      const commonest = this.isAbove[node] ? null : labelling.mix(this.branch(node)).parts[0];
      return commonest ? labelling.color(commonest[0]) : GREY;
    }
    if (!this.state.level) {
      return this.isAbove[node] ? GREY : colors[this.numbers[this.branch(node)] % colors.length];
    }
    const { tree } = this, coarsest = tree.coarsest.findIndex((group) => tree.contains(group.node, node));
    return coarsest < 0 ? GREY : colors[coarsest % colors.length];
  }

  resetFolds() {
    this.state.opened = new Map(); // a branch with no entry is open while it is above the groups
    if (!this.state.level) this.unfold(this.tree.root, FIRST_ROWS);
  }

  isOpen(node) { return this.state.opened.get(node) ?? this.isAbove[node] === 1; }

  // Open the largest branches under a node until it shows this many rows.
  unfold(node, rowCount) {
    const { tree } = this, tips = [node];
    while (tips.length < Math.min(rowCount, tree.size[node])) {
      const largest = tips.sort((a, b) => tree.size[a] - tree.size[b]).pop();
      this.state.opened.set(largest, true);
      tips.push(tree.first(largest), tree.second(largest));
    }
  }

  reveal(node) {
    for (let above = this.tree.parent[node]; above >= 0; above = this.tree.parent[above]) {
      if (!this.isOpen(above)) this.state.opened.set(above, true);
    }
  }

  // List the rows: leaves, folded branches, and a heading for each named group that is open.
  layOut() {
    const { tree, state } = this;
    this.rows = [];
    this.indents = []; // per row, the number of headings that it stands under
    this.joints = []; // the open branches
    for (const pending = [tree.root, 0]; pending.length; ) {
      const indent = pending.pop(), node = pending.pop(), isRow = this.isRow(node);
      if (isRow) {
        this.place[node] = this.rows.push(node) - 0.5;
        this.indents.push(indent);
      }
      if (this.isOpen(node)) {
        this.joints.push(node);
        pending.push(tree.second(node), indent + isRow, tree.first(node), indent + isRow);
      } else if (tree.contains(node, state.selected)) {
        state.selected = node; // a selection that a fold has hidden passes to the fold
      }
    }
    for (const node of this.joints.reverse()) {
      this.place[node] = (this.place[tree.first(node)] + this.place[tree.second(node)]) / 2;
    }
  }

  isRow(node) { return !this.isOpen(node) || this.named(node) !== undefined; }

  // The row this many steps from the selection. An open branch lies just before its first row.
  rowBeside(steps) {
    const { selected } = this.state;
    const at = this.rows.findIndex((row) => this.tree.contains(selected, row));
    const from = steps > 0 && !this.isRow(selected) ? at - 1 : at;
    return this.rows[clamp(from + steps, 0, this.rows.length - 1)];
  }
}
