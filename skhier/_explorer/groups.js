// A taxonomy's groups after some edits. The rules are those of Taxonomy.apply_edits.

class Groups {
  constructor(fitted, listed, edits) {
    this.top = { id: null, children: [], level: 0 };
    this.byId = new Map([[null, this.top]]);
    this.home = new Array(fitted.n); // each row's finest group
    for (const facts of listed) {
      const { id, name, level, node, parent } = facts;
      this.attach({ id, name, level, node, facts, children: [] }, this.byId.get(parent));
    }
    this.list();
    for (const group of this.finest) {
      fitted.leaves(group.node).forEach((row) => (this.home[row] = group));
    }
    for (const edit of edits) {
      const usedLevels = new Set(this.all.map(({ level }) => level));
      for (const parent of this.byId.values()) parent.subLevel = parent.children[0]?.level ?? this.depth;
      this[edit.action](edit);
      this.dropEmpty(usedLevels);
    }
    const isReshaped = edits.some(({ action }) => action !== "rename");
    this.tree = isReshaped ? this.regraft(fitted) : fitted;
    // What the fit measured holds only for a group that still has the same rows.
    for (const group of isReshaped ? this.all : []) {
      const node = group.facts?.node, rows = this.tree.leaves(group.node);
      const isSame = fitted.size[node] === rows.length && rows.every((row) => fitted.contains(node, row));
      if (!isSame) group.facts = undefined;
    }
  }

  // List the groups, each before its subgroups, and number their paths and levels.
  list() {
    this.all = [];
    const visit = (parent) => {
      const level = Math.max(parent.level + 1, parent.subLevel ?? parent.children[0]?.level);
      parent.children.forEach((group, at) => {
        Object.assign(group, { level, path: `${parent.path ? `${parent.path}.` : ""}${at + 1}` });
        this.all.push(group);
        visit(group);
      });
    };
    visit(this.top);
    this.finest = this.all.filter(({ children }) => !children.length);
    this.depth = this.all.reduce((deepest, { level }) => Math.max(deepest, level), 0);
  }

  // The groups that hold a group, itself included, from the coarsest to the finest.
  lineage(group) { return group.parent ? [...this.lineage(group.parent), group] : []; }
  holds(outer, group) { return this.lineage(group).includes(outer); }

  attach(group, parent) {
    this.detach(group);
    parent.children.push(Object.assign(group, { parent }));
    this.byId.set(group.id, group);
    return group;
  }

  detach(group) {
    group.parent?.children.splice(group.parent.children.indexOf(group), 1);
    this.byId.delete(group.id);
  }

  handRows(from, to) { this.home = this.home.map((group) => (group === from ? to : group)); }

  // Drop the groups that have no rows left, and the levels that have no groups left.
  dropEmpty(levelsBefore) {
    const used = new Set(this.home);
    this.list();
    for (const group of this.all.reverse()) if (!used.has(group) && !group.children.length) this.detach(group);
    this.list();
    const emptied = [...levelsBefore].filter((level) => !this.all.some((group) => group.level === level));
    for (const group of this.all) group.parent.subLevel = group.level - emptied.filter((level) => level < group.level).length;
    this.list();
  }

  unusedName(wanted) {
    const taken = new Set(this.all.map(({ name }) => name));
    let name = wanted;
    for (let number = 2; taken.has(name); number++) name = `${wanted} ${number}`;
    return name;
  }

  // The parent for a new subgroup. If it has none yet, its own rows become the first.
  makeRoom({ to, rest, name }) {
    const parent = this.byId.get(to);
    if (!parent.children.length) {
      const wanted = `other ${parent.name}`, unused = this.unusedName(wanted === name ? `${wanted} rows` : wanted);
      this.handRows(parent, this.attach({ id: rest, name: unused, children: [] }, parent));
    }
    return parent;
  }

  rename({ group, name }) { this.byId.get(group).name = name; }
  move(edit) { this.attach(this.byId.get(edit.group), this.makeRoom(edit)); }

  assign({ rows, to }) {
    const group = this.byId.get(to);
    for (const row of rows) this.home[row] = group;
  }

  create(edit) {
    this.attach({ id: edit.id, name: edit.name, children: [] }, this.makeRoom(edit));
    this.assign({ rows: edit.rows, to: edit.id });
  }

  keeper(groups) { return groups.find(({ children }) => children.length) ?? groups[0]; }

  merge({ groups: ids, name }) {
    const groups = ids.map((id) => this.byId.get(id)), keeper = this.keeper(groups);
    for (const group of groups.filter((group) => group !== keeper)) {
      if (group.children.length) for (const child of [...group.children]) this.attach(child, keeper);
      else if (keeper.children.length) this.attach(group, keeper);
      else this.handRows(group, keeper);
    }
    keeper.name = name;
  }

  // Return a tree in which each group is one branch again. Rows meet at the height at which they
  // do in the fitted tree, but no higher than their group meets its neighbours.
  regraft(fitted) {
    const rowsOf = new Map(this.finest.map((group) => [group, []])), spans = new Map();
    for (const row of fitted.order) rowsOf.get(this.home[row]).push(row);
    // Siblings stand where most of their rows stood, so that an edit moves little else.
    const inOrder = new Map(), middle = (group) => fitted.start[rowsOf.get(group)[rowsOf.get(group).length >> 1]];
    for (const group of [this.top, ...this.all].reverse().filter(({ children }) => children.length)) {
      inOrder.set(group, group.children.toSorted((a, b) => middle(a) - middle(b)));
      rowsOf.set(group, inOrder.get(group).flatMap((child) => rowsOf.get(child)));
    }
    const line = rowsOf.get(this.top);
    const measure = (group, from) => {
      spans.set(group, [from, from + rowsOf.get(group).length]);
      inOrder.get(group)?.reduce((at, child) => measure(child, at), from);
      return spans.get(group)[1];
    };
    measure(this.top, 0);
    const meeting = (a, b) => fitted.height(fitted.commonAncestor(a, b));
    const rowAt = (group, share) => line[Math.floor(spans.get(group).reduce((from, to) => from + share * (to - from)))];
    const bulkHeight = (group) => meeting(rowAt(group, 0.1), rowAt(group, 0.9));

    const heights = new Float64Array(fitted.n - 1), ranks = new Float64Array(fitted.n - 1);
    const join = (group, ceiling, depth) => {
      const children = inOrder.get(group) ?? [], [from, to] = spans.get(group);
      for (let gap = from; !children.length && gap < to - 1; gap++) {
        ranks[gap] = fitted.commonAncestor(line[gap], line[gap + 1]);
        heights[gap] = Math.min(ceiling, fitted.height(ranks[gap]));
      }
      const between = children.slice(1).map((next, at) => {
        const last = children[at], gap = spans.get(next)[0] - 1;
        const wanted = Math.max(meeting(rowAt(last, 0.5), rowAt(next, 0.5)), bulkHeight(last), bulkHeight(next));
        ranks[gap] = 3 * fitted.n + this.depth - depth; // at one height, the finer groups join first
        return (heights[gap] = Math.min(ceiling, wanted));
      });
      children.forEach((child, at) =>
        join(child, Math.min(between[at - 1] ?? ceiling, between[at] ?? ceiling), depth + 1));
    };
    join(this.top, Infinity, 0);

    const gaps = Array.from(heights.keys()).sort((a, b) => heights[a] - heights[b] || ranks[a] - ranks[b]);
    const tree = Tree.alongGaps(line, gaps, heights);
    for (const group of this.all) {
      const [from, to] = spans.get(group);
      group.node = tree.commonAncestor(line[from], line[to - 1]);
    }
    return tree;
  }
}
