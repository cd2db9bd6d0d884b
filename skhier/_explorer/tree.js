// A tree, which never changes. Nodes are numbered as in SciPy.
// Nothing recurses, because trees can be chains.

class Tree {
  constructor({ children, heights, support }) {
    Object.assign(this, { children, heights, support });
    const n = (this.n = heights.length + 1);
    this.root = 2 * n - 2;
    this.size = new Int32Array(2 * n - 1).fill(1);
    this.start = new Int32Array(2 * n - 1); // each node's first position in `order`
    this.parent = new Int32Array(2 * n - 1).fill(-1);
    this.order = new Int32Array(n); // the leaves from top to bottom
    for (let node = n; node <= this.root; node++) {
      this.size[node] = this.size[this.first(node)] + this.size[this.second(node)];
      this.parent[this.first(node)] = this.parent[this.second(node)] = node;
    }
    for (let node = this.root; node >= n; node--) {
      this.start[this.first(node)] = this.start[node];
      this.start[this.second(node)] = this.start[node] + this.size[this.first(node)];
    }
    for (let leaf = 0; leaf < n; leaf++) this.order[this.start[leaf]] = leaf;
  }

  // The tree in which neighbours in a line of leaves join, in the order of the gaps between them.
  static alongGaps(line, gaps, heights) {
    const n = line.length, children = new Int32Array(2 * n - 2);
    const nodeAt = Int32Array.from(line), farEnd = nodeAt.map((_, at) => at); // known at each run's two ends
    gaps.forEach((gap, merge) => {
      const from = farEnd[gap], to = farEnd[gap + 1];
      children.set([nodeAt[gap], nodeAt[gap + 1]], 2 * merge);
      nodeAt[from] = nodeAt[to] = n + merge;
      [farEnd[from], farEnd[to]] = [to, from];
    });
    return new Tree({ children, heights: Float64Array.from(gaps, (gap) => heights[gap]) });
  }

  first(node) { return this.children[2 * (node - this.n)]; }
  second(node) { return this.children[2 * (node - this.n) + 1]; }
  isLeaf(node) { return node < this.n; }
  height(node) { return this.isLeaf(node) ? 0 : this.heights[node - this.n]; }
  leaves(node) { return this.order.subarray(this.start[node], this.start[node] + this.size[node]); }

  contains(branch, node) {
    const offset = this.start[node] - this.start[branch];
    return node <= branch && offset >= 0 && offset < this.size[branch];
  }

  commonAncestor(a, b) {
    while (a !== b) a < b ? (a = this.parent[a]) : (b = this.parent[b]);
    return a;
  }

  countAt(height) { return this.n - 1 - this.heights.findLastIndex((at) => at <= height); }
}
