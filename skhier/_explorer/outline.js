// What the reader has chosen (groups, colours, folds and selection), and the rows that follow.

const FIRST_ROWS = 24; // that a cut shows when the page opens
const CUT = 0, ALL_LEVELS = 1000; // values of `state.level` beside the levels' own numbers

class Outline {
  constructor(groups, state) {
    // All that the browser's history must keep.
    this.state = state ?? {
      level: groups.depth ? ALL_LEVELS : CUT, count: data.count, colorBy: data.colorBy, traced: null,
      selected: groups.tree.root, // a node, and which of the groups at that node is meant
      groupId: null,
      otherId: null, // the group that it is compared with
      row: null, // the row that was clicked on the map
      picked: null, // rows from the lasso or the search, which take the place of the node
      opened: new Map(), // a branch with no entry is open while it is above the groups
      axis: null, // the lowest and the highest height in sight, if the tree is zoomed
    };
    this.found = null; // the rows that match the search box
    this.regroup(groups);
    if (!state && !groups.depth) this.unfold(this.tree.root, FIRST_ROWS);
  }

  get labelling() { return labellings.find(({ key }) => key === this.state.colorBy); }
  // The labels that give a branch its purity: those of the colours, or else the first that were given.
  get truth() { return this.labelling ?? labellings.find(({ key }) => key === data.colorBy); }
  get other() { return this.state.otherId === null ? undefined : this.groups.byId.get(this.state.otherId); }
  get selectedRows() { return this.state.picked ?? this.tree.leaves(this.state.selected); }

  // The selected group, if the selection is one.
  get group() {
    const here = this.state.picked ? [] : this.groupsAt(this.state.selected);
    return here.find(({ id }) => id === this.state.groupId) ?? here.at(-1);
  }

  // Find the nodes above the groups, the groups' own branches, and the branch at each position.
  regroup(groups = this.groups) {
    const { tree } = groups, { level, count } = this.state;
    Object.assign(this, { groups, tree, named: new Map(), isAbove: new Uint8Array(tree.root + 1) });
    if (level === CUT) this.isAbove.fill(1, 2 * tree.n - count);
    for (const group of groups.all.filter((group) => group.level <= level)) {
      this.named.set(group.node, [...(this.named.get(group.node) ?? []), group]);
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
    this.branches = [];
    for (let leaf = 0; leaf < tree.n; leaf++) {
      const branch = this.branch(leaf);
      if (this.numbers[branch] < 0) this.numbers[branch] = this.branches.push(branch) - 1;
    }
  }

  branch(node) { return this.branchAt[this.tree.start[node]]; }

  // The groups that are this very node. There are several where a group has only one subgroup.
  groupsAt(node) {
    const number = this.numbers[node];
    if (this.state.level !== CUT || number < 0) return this.named.get(node) ?? [];
    const name = `Group ${number}`;
    return [{ id: `cut ${number}`, path: String(number), name, node, children: [], isCut: true }];
  }

  // A row's group, which is the one answer of the tree, the map, the panel and the CSV files.
  groupOf(row) { return this.groupsAt(this.branch(row)).at(-1); }

  // The groups in sight that hold a node, from the coarsest to the finest.
  groupsAround(node) {
    const finest = this.groupOf(node), all = finest.isCut ? [finest] : this.groups.lineage(finest);
    return all.filter((group) => this.tree.contains(group.node, node));
  }

  select(node, groupId = null) {
    Object.assign(this.state, { selected: node, groupId, otherId: null, row: null, picked: null });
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

  // List the rows: leaves, folded branches, and a heading for each group that is open.
  layOut() {
    const { tree } = this;
    this.rows = []; // each with a node, the number of headings over it, and which group at the node it is
    this.joints = []; // the open branches
    this.place = new Float32Array(tree.root + 1);
    for (const pending = [tree.root, 0]; pending.length; ) {
      const indent = pending.pop(), node = pending.pop(), isOpen = this.isOpen(node);
      const count = this.named.get(node)?.length ?? Number(!isOpen || this.numbers[node] >= 0);
      for (let nth = 0; nth < count; nth++) {
        this.place[node] = this.rows.push({ node, indent: indent + nth, nth }) - 0.5;
      }
      if (!isOpen) continue;
      this.joints.push(node);
      pending.push(tree.second(node), indent + count, tree.first(node), indent + count);
    }
    for (const node of this.joints.reverse()) {
      this.place[node] = (this.place[tree.first(node)] + this.place[tree.second(node)]) / 2;
    }
    // The selection's own row, or else the first inside it, or else the fold that hides it.
    const { selected } = this.state, id = this.group?.id, find = (test) => this.rows.findIndex(test);
    this.ownRow = find(({ node, nth }) => node === selected && this.groupsAt(node)[nth]?.id === id);
    this.nearRow = this.ownRow >= 0 ? this.ownRow
      : find(({ node }) => tree.contains(selected, node) || (!this.isOpen(node) && tree.contains(node, selected)));
  }

  // The row this many steps from the selection. An open branch lies just before its first row.
  rowBeside(steps) {
    const from = steps > 0 && this.ownRow < 0 ? this.nearRow - 1 : this.nearRow;
    return this.rows[clamp(from + steps, 0, this.rows.length - 1)];
  }
}
