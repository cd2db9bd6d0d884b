// The tree and its state: what is folded, selected and cut. Nodes are numbered as in SciPy.
// Nothing recurses, because trees can be chains.

const FIRST_ROWS = 28;

class Tree {
  constructor(data) {
    this.data = data;
    const n = (this.n = data.heights.length + 1);
    this.root = this.selected = 2 * n - 2;
    this.size = new Int32Array(2 * n - 1).fill(1);
    this.start = new Int32Array(2 * n - 1); // each node's first position in `order`
    this.parent = new Int32Array(2 * n - 1).fill(-1);
    this.order = new Int32Array(n); // the leaves from top to bottom
    this.gaps = new Int32Array(n); // the node that joins each position to the one before
    for (let node = n; node <= this.root; node++) {
      this.size[node] = this.size[this.first(node)] + this.size[this.second(node)];
      this.parent[this.first(node)] = this.parent[this.second(node)] = node;
    }
    for (let node = this.root; node >= n; node--) {
      const split = this.start[node] + this.size[this.first(node)];
      this.start[this.first(node)] = this.start[node];
      this.start[this.second(node)] = split;
      this.gaps[split] = node;
    }
    for (let leaf = 0; leaf < n; leaf++) this.order[this.start[leaf]] = leaf;
    this.mixes = new Map();
    this.resetFolds();
    this.cutInto(data.groups);
  }

  first(node) { return this.data.children[2 * (node - this.n)]; }
  second(node) { return this.data.children[2 * (node - this.n) + 1]; }
  isLeaf(node) { return node < this.n; }
  height(node) { return this.isLeaf(node) ? 0 : this.data.heights[node - this.n]; }
  name(leaf) { return this.data.names ? this.data.names[leaf] : String(leaf); }
  label(leaf) { return this.data.classes[this.data.labels[leaf]]; }
  leaves(node) { return this.order.subarray(this.start[node], this.start[node] + this.size[node]); }

  contains(branch, node) {
    const offset = this.start[node] - this.start[branch];
    return node <= branch && offset >= 0 && offset < this.size[branch];
  }

  // Pairs of class and count, commonest first.
  mix(node) {
    if (!this.mixes.has(node)) {
      const counts = new Map();
      for (const leaf of this.leaves(node)) {
        const code = this.data.labels[leaf];
        counts.set(code, (counts.get(code) ?? 0) + 1);
      }
      this.mixes.set(node, [...counts].sort((a, b) => b[1] - a[1] || a[0] - b[0]));
    }
    return this.mixes.get(node);
  }

  // The leaves whose names hold the text: equal names first, then in row order.
  search(text) {
    this.lowerNames ??= Array.from({ length: this.n }, (_, leaf) => this.name(leaf).toLowerCase());
    const wanted = text.toLowerCase(), equal = [], others = [];
    this.lowerNames.forEach((name, leaf) => {
      if (name.includes(wanted)) (name === wanted ? equal : others).push(leaf);
    });
    return equal.concat(others);
  }

  cutInto(count) {
    const lowestUndone = 2 * this.n - count;
    const above = count > 1 ? this.height(lowestUndone) : 1.04 * this.height(this.root);
    this.groups = count;
    this.cutHeight = (above + this.height(lowestUndone - 1)) / 2;
    this.run = new Int32Array(this.n); // each position's group, counted from the top
    for (let at = 1; at < this.n; at++) {
      this.run[at] = this.run[at - 1] + (this.gaps[at] >= lowestUndone);
    }
    this.runBranch = new Int32Array(count);
    for (let node = 0; node < lowestUndone; node++) {
      this.runBranch[this.run[this.start[node]]] = node;
    }
    // Groups are numbered in the order of their first rows, as Dendrogram.cut does.
    this.runGroup = new Int32Array(count).fill(-1);
    for (let leaf = 0, next = 0; next < count; leaf++) {
      const run = this.run[this.start[leaf]];
      if (this.runGroup[run] < 0) this.runGroup[run] = next++;
    }
  }

  cutAt(height) {
    this.cutInto(this.n - 1 - this.data.heights.findLastIndex((merge) => merge <= height));
    this.cutHeight = height;
  }

  isAboveCut(node) { return node >= 2 * this.n - this.groups; }
  group(node) { return this.runGroup[this.run[this.start[node]]]; }

  // A group takes the colour of its commonest label, so that one colour has one meaning.
  color(node) {
    if (this.isAboveCut(node)) return "#8793a0";
    const { colors, labels } = this.data, run = this.run[this.start[node]];
    if (labels) return colors[this.mix(this.runBranch[run])[0][0]];
    // Few groups have the colours of the pictures; many reuse them, with neighbours kept apart.
    return colors[this.groups <= colors.length ? this.runGroup[run] : run % colors.length];
  }

  resetFolds() {
    this.opened = new Map(); // a branch with no entry is open while it is above the cut
    this.unfold(this.root, FIRST_ROWS);
  }

  isOpen(node) { return this.opened.get(node) ?? this.isAboveCut(node); }

  // Open the largest branches under a node until it shows this many rows.
  unfold(node, rowCount) {
    const tips = [node];
    while (tips.length < Math.min(rowCount, this.size[node])) {
      const largest = tips.sort((a, b) => this.size[a] - this.size[b]).pop();
      this.opened.set(largest, true);
      tips.push(this.first(largest), this.second(largest));
    }
  }

  reveal(node) {
    for (let above = this.parent[node]; above >= 0; above = this.parent[above]) {
      this.opened.set(above, true);
    }
  }

  // Lists the rows (leaves and folded branches) and the open branches, and places each in rows.
  layOut() {
    this.rows = [];
    this.joints = [];
    this.place ??= new Float64Array(2 * this.n - 1);
    for (const pending = [this.root]; pending.length; ) {
      const node = pending.pop();
      if (this.isOpen(node)) {
        this.joints.push(node);
        pending.push(this.second(node), this.first(node));
      } else {
        this.place[node] = this.rows.push(node) - 0.5;
      }
    }
    for (const node of this.joints.reverse()) {
      this.place[node] = (this.place[this.first(node)] + this.place[this.second(node)]) / 2;
    }
    // A selection that a fold has hidden passes to the row that hides it.
    this.selected = this.rows.find((row) => this.contains(row, this.selected)) ?? this.selected;
  }
}
