// The tree, which never changes. Nodes are numbered as in SciPy.
// Nothing recurses, because trees can be chains.

class Tree {
  constructor(data) {
    this.data = data;
    const n = (this.n = data.heights.length + 1);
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

    for (const group of data.named) group.level = group.path.split(".").length;
    this.named = new Map(data.named.map((group) => [group.node, group]));
    this.coarsest = data.named.filter((group) => group.level === 1);
    this.depth = data.named.reduce((deepest, group) => Math.max(deepest, group.level), 0);
  }

  first(node) { return this.data.children[2 * (node - this.n)]; }
  second(node) { return this.data.children[2 * (node - this.n) + 1]; }
  isLeaf(node) { return node < this.n; }
  height(node) { return this.isLeaf(node) ? 0 : this.data.heights[node - this.n]; }
  name(leaf) { return this.data.names ? this.data.names[leaf] : String(leaf); }
  leaves(node) { return this.order.subarray(this.start[node], this.start[node] + this.size[node]); }

  contains(branch, node) {
    const offset = this.start[node] - this.start[branch];
    return node <= branch && offset >= 0 && offset < this.size[branch];
  }

  // The named groups that hold a node, from the coarsest to the finest.
  groupsAround(node) {
    return this.data.named.filter((group) => this.contains(group.node, node))
      .sort((a, b) => a.level - b.level);
  }

  countAt(height) { return this.n - 1 - this.data.heights.findLastIndex((at) => at <= height); }
}
