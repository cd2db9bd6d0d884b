// The details of the selected branch, and the CSV files.

const FIRST_ITEMS = 10; // of a long list; each "Show more" lists ten times as many

class Panel {
  constructor(outline) {
    Object.assign(this, { outline, tree: outline.tree, state: outline.state, lengths: new Map() });
  }

  draw() {
    const { outline, tree } = this, node = this.state.selected;
    if (node !== this.node) this.lengths.clear();
    this.node = node;
    const group = tree.named.get(node), isRoot = node === tree.root;
    const size = counted(tree.size[node], "leaf", "leaves");
    byId("branch-name").textContent = group?.name ??
      (tree.isLeaf(node) ? tree.name(node) : `${isRoot ? "Whole tree" : "Branch"}: ${size}`);
    byId("branch-facts").replaceChildren(...this.facts(node, group, size).map((fact, at, all) =>
      html("span", {}, at + 1 < all.length ? `${fact} · ` : fact)));
    byId("fold").textContent = outline.isOpen(node) ? "Fold" : "Unfold";
    byId("fold").ariaDisabled = tree.isLeaf(node);
    byId("parent").ariaDisabled = isRoot;

    // Dragging the cut changes nothing in the lists.
    const contents = [node, this.state.colorBy, this.state.traced, ...this.lengths].join();
    if (contents === this.contents) return;
    this.contents = contents;
    const focused = byId("details").contains(document.activeElement) && document.activeElement.id;
    byId("details").replaceChildren(
      ...this.markers(group),
      ...this.leafList("typical", "Typical rows", group?.typical ?? []),
      ...outline.labellings.flatMap((_, column) => this.makeUp(node, column)),
      ...this.support(node),
      ...this.groupsAround(node),
      ...this.leafList("members", "Members", tree.isLeaf(node) ? [] : tree.leaves(node)),
    );
    if (focused) byId(focused)?.focus({ preventScroll: true });
  }

  facts(node, group, size) {
    const { tree, outline } = this;
    const facts = group ? [`group ${group.path}`, size, `support ${group.support.toFixed(2)}`] : [];
    if (tree.isLeaf(node)) facts.push(`row ${node}`);
    else if (tree.depth) facts.push(`height ${rounded(tree.height(node))}`); // its nodes are its own
    else facts.push(`node ${node}`, `height ${rounded(tree.height(node))}`);
    if (!group && outline.group(node)) facts.push(`group ${outline.group(node)}`);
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
      const head = html("tr", {}, html("th", {}, headings[0]), html("th", { colspan: 2 }, headings[1]));
      section.append(html("table", {}, html("thead", {}, head), html("tbody", {}, ...shown)));
    }
    if (shown.length < items.length) {
      const words = `Show more of ${whole(items.length)}`;
      section.append(html("button", { id: `${id}-more`, "data-more": id }, words));
    }
    if (note) section.append(html("p", { class: "faint" }, note));
    return [section];
  }

  bar(name, from, width, paint, value) {
    const style = `margin-left:${100 * from}%;width:${100 * width}%;background:${paint}`;
    return html("tr", {},
      html("td", { class: "name" }, ...name),
      html("td", { class: "bar" }, html("div", { class: "track" }, html("div", { style }))),
      html("td", { class: "value" }, value));
  }

  markers(group) {
    const markers = group?.markers ?? [];
    if (!markers.length) return [];
    const largest = Math.max(...markers.map(([, , effect]) => Math.abs(effect))) || 1;
    const hasViews = this.tree.data.views?.length > 1;
    const toBar = ([view, feature, effect]) => this.bar(
      [feature, html("span", { class: "faint" }, hasViews ? `  ${view}` : "")],
      0, Math.abs(effect) / largest, effect < 0 ? GREY : "#3e4c59", effect.toFixed(2));
    const note = "The features that set this group apart from its siblings.";
    return this.section("markers", "Markers", ["Feature", "Effect size"], markers, toBar, note);
  }

  leafList(id, title, leaves) {
    return this.section(id, title, null, leaves, (leaf) =>
      html("button", { class: "plain", "data-node": leaf }, this.tree.name(leaf)));
  }

  groupsAround(node) {
    const groups = this.tree.groupsAround(node).filter((group) => group.node !== node);
    return this.section("around", "Part of", null, groups, ({ node, path, name }) =>
      html("button", { class: "plain", "data-node": node }, `${path}  ${name}`));
  }

  makeUp(node, column) {
    const labelling = this.outline.labellings[column], { parts, total } = labelling.mix(node);
    const id = column ? `mix-${column}` : "mix", missing = this.tree.size[node] - total;
    const toBar = ([code, count]) => {
      const button = html("button", {
        id: `${id}-label-${code}`, class: "plain", "data-column": column, "data-code": code,
        "aria-pressed": this.state.colorBy === column && this.state.traced === code,
        title: "Show where this label lies in the tree",
      }, swatch(labelling.paint(code)), labelling.classes[code]);
      return this.bar([button], 0, count / total, labelling.paint(code), whole(count));
    };
    const note = missing ? `${counted(missing, "leaf has", "leaves have")} no label.` : "";
    return this.section(id, `Make-up by ${labelling.name}`, ["Label", "Leaves"], parts, toBar, note);
  }

  support(node) {
    const { tree } = this, { views, support } = tree.data;
    if (!support || tree.isLeaf(node) || node === tree.root) return [];
    const toBar = (name, view) => {
      const value = support[(node - tree.n) * views.length + view];
      const from = (1 + Math.min(value, 0)) / 2;
      return this.bar([name], from, Math.abs(value) / 2, "#3e4c59", value.toFixed(2));
    };
    const note = "From −1 to 1: how far the view sets this branch apart from its sibling.";
    return this.section("support", "Support by view", ["View", "Silhouette"], views, toBar, note);
  }
}

// A leading apostrophe keeps a spreadsheet from running the text as a formula.
function csvText(text) {
  const isFormula = /^'*[=+\-@\t\r]/.test(text) && !/^-\d+(\.\d+)?$/.test(text);
  return `"${isFormula ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

function downloadMembers(outline, node, fileName) {
  const { tree, labellings, state } = outline;
  const columns = new Map([["name", (leaf) => tree.name(leaf)], ["group", (leaf) => outline.group(leaf)]]);
  if (state.level) columns.set("group_name", (leaf) => outline.named(outline.branch(leaf))?.name ?? "");
  for (const labelling of labellings) {
    let { name } = labelling;
    while (name === "row" || columns.has(name)) name = `label_${name}`;
    columns.set(name, (leaf) => labelling.label(leaf));
  }
  const lines = [["row", ...columns.keys()].map(csvText).join(",")];
  for (const leaf of tree.leaves(node).slice().sort()) {
    lines.push([leaf, ...Array.from(columns.values(), (cell) => csvText(cell(leaf)))].join(","));
  }
  // Excel takes a file for UTF-8 only if it starts with the byte order mark.
  const file = new Blob(["\ufeff", lines.join("\r\n"), "\r\n"], { type: "text/csv" });
  const href = URL.createObjectURL(file);
  html("a", { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}
