// What is known of each row: its name, its text, its labels and its markers' values.

const LABELS_PER_PATTERN = 15;
const stripes = (angle) => `repeating-linear-gradient(${angle}deg,#fff9 0 1.5px,#0000 0 4px),`;
const PATTERNS = ["", ...[45, 135, 0, 90].map(stripes)];

const data = JSON.parse(byId("data").textContent);
const rowName = (row) => data.names?.[row] ?? String(row);
const rowText = (row) => data.texts?.[row] ?? ""; // `texts` is unpacked after the first drawing
const rowTitle = (row) => (!data.names && rowText(row)) || rowName(row);
const rowCaption = (row) => data.names?.[row] ?? `row ${row}`;
const paletteColor = (number) => data.colors[number % data.colors.length];

const rowsWhere = (n, test) => new Int32Array(n).map((_, row) => row).filter(test);

// Pairs of a key and its number of rows, commonest first.
function tally(rows, keyOf) {
  const counts = new Map();
  rows.forEach((row) => counts.set(keyOf(row), (counts.get(keyOf(row)) ?? 0) + 1));
  return [...counts].sort((a, b) => b[1] - a[1] || a[0] - b[0]);
}

// One column of labels, such as the cell type or the batch. A row without a label has the code -1.
class Labelling {
  constructor({ name, codes, classes }, column) {
    Object.assign(this, { name, codes, classes, key: `label:${column}`, mixes: new Map() });
  }

  label(row) { return this.classes[this.codes[row]] ?? ""; }

  // A CSS background. Stripes tell labels apart where there are too many for colours alone.
  paint(code) {
    return PATTERNS[Math.floor(code / LABELS_PER_PATTERN) % PATTERNS.length] + paletteColor(code);
  }

  // Some rows' pairs of code and count, and how many of them have a label.
  mix(rows) {
    const parts = tally(rows, (row) => this.codes[row]).filter(([code]) => code >= 0);
    return { parts, total: parts.reduce((sum, [, count]) => sum + count, 0) };
  }

  branchMix(tree, node) {
    if (tree !== this.tree) Object.assign(this, { tree, mixes: new Map() });
    if (!this.mixes.has(node)) this.mixes.set(node, this.mix(tree.leaves(node)));
    return this.mixes.get(node);
  }

  // The branch that matches a label best, by the F1 score over the labelled rows.
  home(tree, code) {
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

// The markers' values in a sample of the rows: from 0 to `steps`, or more where there is none.
class Markers {
  constructor({ features, rows, steps }) {
    Object.assign(this, { features, rows, steps, values: new Uint8Array(0) });
    this.columns = new Map(features.map((feature, column) => [JSON.stringify(feature), column]));
  }

  find(view, feature) { return this.columns.get(JSON.stringify([view, feature])); }
  column(column) { return this.values.subarray(column * this.rows.length, (column + 1) * this.rows.length); }

  // One value from 0 to 1 for each of n rows, or NaN.
  ofAllRows(column, n) {
    const all = new Float32Array(n).fill(NaN);
    this.column(column).forEach((value, at) => value <= this.steps && (all[this.rows[at]] = value / this.steps));
    return all;
  }

  // The markers that differ between two sets of rows, strongest first: each one's Cohen's d, and
  // the share of each set that lies above the mean of both.
  compare(...sets) {
    const places = sets.map((rows) => {
      const isWanted = new Uint8Array(data.heights.length + 1);
      rows.forEach((row) => (isWanted[row] = 1));
      return rowsWhere(this.rows.length, (at) => isWanted[this.rows[at]]);
    });
    const found = this.features.map(([view, feature], column) => {
      const values = this.column(column);
      const sides = places.map((side) => {
        const counts = new Int32Array(256);
        for (let at = 0; at < side.length; at++) counts[values[side[at]]]++;
        const known = counts.subarray(0, this.steps + 1), size = known.reduce((sum, count) => sum + count);
        const average = (of) => known.reduce((sum, count, value) => sum + count * of(value), 0) / size;
        const mean = average((value) => value);
        return { average, mean, variance: average((value) => (value - mean) ** 2) };
      });
      const [a, b] = sides, middle = (a.mean + b.mean) / 2;
      // Rounding to whole steps has a variance of its own, which also keeps the effect finite.
      const effect = (a.mean - b.mean) / Math.sqrt((a.variance + b.variance) / 2 + 1 / 12);
      return [view, feature, effect, ...sides.map((side) => side.average((value) => value > middle))];
    });
    return found.filter(([, , effect]) => Math.abs(effect) >= 0.2).sort((a, b) => Math.abs(b[2]) - Math.abs(a[2]));
  }
}

const labellings = data.labellings.map((column, at) => new Labelling(column, at));
const markers = new Markers(data.markers);
