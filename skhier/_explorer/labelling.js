// One column of labels, such as the cell type or the batch. A leaf without a label has the code -1.

const LABELS_PER_PATTERN = 15;
const stripes = (angle) => `repeating-linear-gradient(${angle}deg,#fff9 0 1.5px,#0000 0 4px),`;
const PATTERNS = ["", ...[45, 135, 0, 90].map(stripes)];

class Labelling {
  constructor(tree, { name, codes, classes }) {
    Object.assign(this, { tree, name, codes, classes, mixes: new Map() });
  }

  label(leaf) { return this.classes[this.codes[leaf]] ?? ""; }
  color(code) { return this.tree.data.colors[code % this.tree.data.colors.length]; }

  // A CSS background. Stripes tell labels apart where there are too many for colours alone.
  paint(code) {
    return PATTERNS[Math.floor(code / LABELS_PER_PATTERN) % PATTERNS.length] + this.color(code);
  }

  // A node's pairs of code and count, commonest first, and its number of labelled leaves.
  mix(node) {
    if (!this.mixes.has(node)) {
      const counts = new Map();
      for (const leaf of this.tree.leaves(node)) {
        counts.set(this.codes[leaf], (counts.get(this.codes[leaf]) ?? 0) + 1);
      }
      const total = this.tree.size[node] - (counts.get(-1) ?? 0);
      counts.delete(-1);
      this.mixes.set(node, { total, parts: [...counts].sort((a, b) => b[1] - a[1] || a[0] - b[0]) });
    }
    return this.mixes.get(node);
  }

  // The branch that matches a label best, by the F1 score over the labelled leaves.
  home(code) {
    const { tree } = this;
    const hits = new Int32Array(tree.root + 1), known = new Int32Array(tree.root + 1);
    for (let node = 0; node <= tree.root; node++) {
      hits[node] += this.codes[node] === code;
      known[node] += this.codes[node] >= 0;
      if (node === tree.root) break;
      hits[tree.parent[node]] += hits[node];
      known[tree.parent[node]] += known[node];
    }
    const score = (node) => hits[node] / (known[node] + hits[tree.root]);
    return hits.reduce((best, _, node) => (score(node) > score(best) ? node : best), 0);
  }
}
