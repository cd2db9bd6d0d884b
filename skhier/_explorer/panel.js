// The details of the selection.

const FIRST_ITEMS = 10; // of a long list; each "Show more" lists ten times as many
const MEASURES = {
  separation: "How clearly the group stands apart from its siblings. Near 0, it is a slice of a continuum.",
  stability: "The share of subsamples of the rows in which the group comes back.",
  support: "How well the group's rows are found again when they are held out and placed as new ones: support in groups_.",
};

class Panel {
  constructor(outline, curation) {
    Object.assign(this, { outline, curation, state: outline.state, lengths: new Map() });
  }

  draw() {
    const { outline, state } = this, { tree, group, other } = outline, { selected: node, picked } = state;
    const subject = [tree, picked ?? node, group?.id, other, state.row];
    const differs = (now, before) => now.some((part, at) => part !== before?.[at]);
    if (differs(subject, this.subject)) this.lengths.clear();
    const contents = [...subject, outline.isAbove, state.colorBy, state.traced, [...this.lengths].join(), markers.values, data.texts];
    const rows = outline.selectedRows, isRow = !picked && (!group || group.isCut) && tree.isLeaf(node), isRoot = !picked && node === tree.root;
    this.drawButtons(rows, isRoot);
    if (!differs(contents, this.contents)) return;
    Object.assign(this, { subject, contents });

    const size = counted(rows.length, "row"), kind = picked ? "Selection" : isRoot ? "Whole tree" : "Branch";
    const mixes = labellings.map((labelling) => (picked ? labelling.mix(rows) : labelling.branchMix(tree, node)));
    byId("branch-name").textContent = other ? `${group.name}\nagainst ${other.name}` : isRow ? rowCaption(node) : group?.name ?? `${kind}: ${size}`;
    byId("branch-facts").replaceChildren(...this.facts(size, mixes).map((fact, at, all) =>
      html("span", {}, at + 1 < all.length ? `${fact} · ` : fact)));
    const focused = byId("details").contains(document.activeElement) && document.activeElement.id;
    byId("details").replaceChildren(...(other ? this.comparison(group, other) : [
      ...this.rowList("clicked", "The row that you clicked", state.row === null ? [] : [state.row]),
      ...this.section("text", "Text", null, isRow && rowText(node) ? [rowText(node)] : [], (text) => html("q", {}, text)),
      ...this.measures(group?.facts),
      ...this.section("edits", "Edits", null, isRoot ? this.curation.log.toReversed() : [], ({ words }) => words),
      ...(isRoot ? this.leastStable() : this.markers(group, rows)),
      ...this.typicalRows(group?.facts),
      ...(picked ? this.makeUpByGroup(rows) : []),
      ...labellings.flatMap((labelling, column) => this.makeUp(labelling, column, mixes[column], rows.length)),
      ...(picked ? [] : [...this.viewSupport(node), ...this.groupsAround(node, group)]),
      ...this.rowList("members", "Members", isRow ? [] : rows),
    ]));
    if (focused) byId(focused)?.focus({ preventScroll: true });
  }

  drawButtons(rows, isRoot) {
    const { outline, state } = this, { tree, group, other } = outline, isNamed = group && !group.isCut;
    const isMovable = outline.groups.depth && !isNamed && !isRoot;
    const shown = {
      rename: isNamed && !other, merge: isNamed, move: isNamed && !other, compare: isNamed && markers.features.length,
      assign: isMovable, create: isMovable, fold: !state.picked, parent: !state.picked, clear: !isRoot || state.traced !== null,
    };
    for (const id in shown) byId(id).hidden = !shown[id];
    byId("fold").textContent = outline.isOpen(state.selected) ? "Fold" : "Unfold";
    byId("fold").ariaDisabled = tree.isLeaf(state.selected);
    byId("parent").ariaDisabled = isRoot;
    byId("download-members").textContent = `Download ${counted(rows.length, "row")}`;
  }

  facts(size, mixes) {
    const { outline } = this, { tree, group, other } = outline, { selected: node, picked } = this.state;
    if (other) return [group, other].map(({ path, node }) => `group ${path}: ${counted(tree.size[node], "row")}`);
    const facts = group ? [`group ${group.path}`, size] : [];
    if (!picked && tree.isLeaf(node)) facts.push(`row ${node}`);
    else if (!picked && !group?.facts) {
      // After an edit, the page has a tree of its own.
      facts.push(...(tree === this.curation.fitted ? [`node ${node}`] : []), `height ${rounded(tree.height(node))}`);
    }
    if (!picked && !group && !outline.isAbove[node]) facts.push(`group ${outline.groupOf(node).path}`);
    const labelling = outline.truth, { parts, total } = mixes[labellings.indexOf(labelling)] ?? {};
    if (total) facts.push(`purity ${percent(parts[0][1] / total)} (${clipped(labelling.classes[parts[0][0]], 40)})`);
    return facts;
  }

  // List more of a section, and keep the focus where the reader was: on the first new item.
  showMore(id) {
    const before = this.lengths.get(id) ?? FIRST_ITEMS;
    this.lengths.set(id, 10 * before);
    this.draw();
    (byId(id).querySelectorAll("button.plain")[before] ?? fill(byId(id), { tabindex: -1 }, [])).focus();
  }

  // A heading over the first of some items: a table if it has column headings, and else a list.
  section(id, title, headings, items, toElement, note) {
    if (!items.length && !note) return [];
    const shown = Array.from(items.slice(0, this.lengths.get(id) ?? FIRST_ITEMS), toElement);
    const section = html("section", { id }, html("h3", {}, title));
    if (!headings) section.append(html("ul", {}, ...shown.map((item) => html("li", {}, item))));
    else if (shown.length) {
      const head = headings.map((heading, at) => html("th", { colspan: at === 1 ? 2 : 1 }, heading));
      section.append(html("table", {}, html("thead", {}, html("tr", {}, ...head)), html("tbody", {}, ...shown)));
    }
    if (shown.length < items.length) {
      const more = html("button", { id: `${id}-more`, "data-more": id }, `Show more of ${whole(items.length)}`);
      section.append(html("div", { class: "quiet" }, more));
    }
    if (note) section.append(html("p", { class: "faint" }, note));
    return [section];
  }

  bar(name, [from, to], paint, values, title = "") {
    const style = `margin-left:${100 * Math.min(from, to)}%;width:${100 * Math.abs(to - from)}%;background:${paint}`;
    return html("tr", { title },
      html("td", { class: "name" }, name),
      html("td", { class: "bar" }, html("div", { class: "track" }, html("div", { style }))),
      ...values.map((value) => html("td", { class: "value" }, value)));
  }

  measures(facts) {
    const known = Object.keys(MEASURES).filter((name) => typeof facts?.[name] === "number");
    return this.section("measures", "How far to trust it", ["Measure", "Value"], known, (name) =>
      this.bar(name === "support" ? "held-out F1" : name, [0, clamp(facts[name], 0, 1)], DARK, [facts[name].toFixed(2)], MEASURES[name]));
  }

  // Where to begin with the corrections.
  leastStable() {
    const { size } = this.outline.tree;
    const rated = [...this.outline.named.values()].flat().filter(({ facts }) => typeof facts?.stability === "number" && facts.stability < 1);
    return this.section("doubtful", "The least stable groups", ["Group", "Stability"],
      rated.sort((a, b) => a.facts.stability - b.facts.stability || size[b.node] - size[a.node]),
      (group) => this.bar(this.groupButton(group), [0, group.facts.stability], DARK, [group.facts.stability.toFixed(2)]));
  }

  markerTable(id, title, sides, found, note) {
    const largest = Math.max(...found.map(([, , effect]) => Math.abs(effect))) || 1;
    const hasViews = new Set(found.map(([view]) => view)).size > 1;
    const toBar = ([view, feature, effect, ...shares], at) => {
      const column = markers.find(view, feature), words = [feature, faint(hasViews ? `  ${view}` : "")];
      const name = column === undefined ? html("span", {}, ...words) : html("button", {
        id: `${id}-${at}`, class: "plain", "data-color": `marker:${column}`, title: "Colour by this marker",
        "aria-pressed": this.state.colorBy === `marker:${column}`,
      }, ...words);
      const values = [effect.toFixed(1), ...shares.map((share) => (share === null ? "" : percent(share)))];
      return this.bar(name, [0, Math.abs(effect) / largest], effect < 0 ? "#b9c2cb" : DARK, values);
    };
    return this.section(id, title, ["Feature", "Effect", ...sides], found, toBar, note);
  }

  // The fit's markers while they hold, and else those that the page can work out.
  markers(group, rows) {
    const { tree } = this.outline, parent = group?.parent;
    if (group?.facts) {
      const note = "Effect: Cohen's d against its siblings. In, out: the share of rows that have the marker.";
      return this.markerTable("markers", "Markers", ["In", "Out"], group.facts.markers, group.facts.markers.length && note);
    }
    if (rows.length < 2 || !markers.features.length) return [];
    const inside = new Set(rows), around = tree.leaves(parent?.children.length > 1 && parent.id !== null ? parent.node : tree.root);
    const found = markers.compare(rows, around.filter((row) => !inside.has(row))).filter(([, , effect]) => effect > 0);
    const note = "Estimated in the page from the markers of the fitted groups. In, out: the share of rows with a high value.";
    return this.markerTable("markers", "What sets these rows apart", ["In", "Out"], found, found.length && note);
  }

  comparison(...pair) {
    const { tree } = this.outline, found = markers.compare(...pair.map(({ node }) => tree.leaves(node)));
    const paths = pair.map(({ path }) => path);
    const sides = pair.flatMap((group, side) => {
      const own = found.map(([view, feature, effect, ...shares]) => [view, feature, side ? -effect : effect, ...shares])
        .filter(([, , effect]) => effect > 0);
      return this.markerTable(`higher-${side}`, `Higher in ${group.path} ${group.name}`, paths, own, own.length ? "" : "No marker is.");
    });
    const note = "Among the markers of the fitted groups. Effect: Cohen's d. Percentages: the rows with a high value.";
    return [...sides, html("p", { class: "faint" }, note), ...pair.flatMap((group, side) =>
      this.typicalRows(group.facts, `typical-${side}`, `Typical of ${group.path}`))];
  }

  typicalRows(facts, id = "typical", title = "Typical rows") {
    return this.rowList(id, title, facts?.typical ?? [], facts?.texts);
  }

  rowList(id, title, rows, texts) {
    return this.section(id, title, null, rows, (row, at) => {
      const text = texts?.[at] ?? rowText(row), name = text && (!data.names || text === rowName(row)) ? "" : rowCaption(row);
      return html("button", { class: "plain", "data-node": row }, ...(text ? [faint(name), html("q", {}, text)] : [name]));
    });
  }

  groupButton({ id, node, path, name, isCut }) {
    return html("button", { class: "plain", "data-node": node, "data-id": JSON.stringify(id) }, faint(isCut ? "" : `${path}  `), name);
  }

  groupsAround(node, group) {
    const all = this.outline.groupsAround(node), above = group ? all.slice(0, all.findIndex(({ id }) => id === group.id)) : all;
    return this.section("around", "Part of", null, above, (group) => this.groupButton(group));
  }

  makeUpByGroup(rows) {
    const { outline } = this;
    return this.section("sources", "Make-up by group", ["Group", "Rows", "Share"], tally(rows, (row) => outline.branch(row)),
      ([node, count]) => this.bar(this.groupButton(outline.groupOf(node)), [0, count / rows.length], DARK,
        [whole(count), percent(count / rows.length)]));
  }

  makeUp(labelling, column, { parts, total }, size) {
    const id = column ? `mix-${column}` : "mix", isColored = labelling === this.outline.labelling;
    const toBar = ([code, count]) => {
      const button = html("button", {
        id: `${id}-label-${code}`, class: "plain", "data-color": labelling.key, "data-code": code,
        "aria-pressed": isColored && this.state.traced === code, title: "Show where this label lies",
      }, ...(isColored ? [swatch(labelling.paint(code))] : []), labelling.classes[code]);
      return this.bar(button, [0, count / total], isColored ? labelling.paint(code) : DARK, [whole(count), percent(count / total)]);
    };
    const note = total < size ? `${counted(size - total, "row has", "rows have")} no label.` : "";
    return this.section(id, `Make-up by ${labelling.name}`, ["Label", "Rows", "Share"], parts, toBar, note);
  }

  viewSupport(node) {
    const { tree } = this.outline, { views } = data;
    if (!tree.support || tree.isLeaf(node) || node === tree.root) return [];
    const values = tree.support.slice((node - tree.n) * views.length, (node - tree.n + 1) * views.length);
    if (values.every((value) => !value)) return []; // no view can tell
    const toBar = (name, view) => this.bar(name, [0.5, (1 + values[view]) / 2], DARK, [values[view].toFixed(2)]);
    const note = "From −1 to 1: how far the view sets this branch apart from its sibling.";
    return this.section("support", "Support by view", ["View", "Silhouette"], views, toBar, note);
  }
}
