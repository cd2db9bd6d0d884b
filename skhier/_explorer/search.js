// The search box. It finds groups by name, path or marker, and labels and leaves by name.

const MOST_MATCHES = 30;

class Search {
  constructor(tree, labellings, choose) {
    Object.assign(this, { tree, labellings, choose, matches: [] });
    for (const type of ["input", "click"]) on("search", type, () => this.open());
    on("search", "blur", () => this.close());
    onKeys("search", {
      ArrowDown: () => (byId("matches").hidden ? this.open() : this.point(this.active + 1)),
      ArrowUp: () => this.point(this.active - 1),
      Enter: () => (byId("matches").hidden ? this.open() : this.pick(this.active)),
      Escape: () => this.close(),
    });
    on("matches", "mousedown", (event) => event.preventDefault()); // the box keeps the focus
    on("matches", "click", ({ target }) => this.pick(target.closest("[data-index]")?.dataset.index));
  }

  listEntries() {
    const { tree } = this;
    const entries = [
      ...tree.data.named.map(({ node, path, name, markers }) =>
        ({ name, kind: `group ${path}`, node, also: [path, ...markers.map((marker) => marker[1])] })),
      ...this.labellings.flatMap((labelling, column) =>
        labelling.classes.map((name, code) => ({ name, kind: labelling.name, column, code }))),
      ...Array.from({ length: tree.n }, (_, node) => ({ name: tree.name(node), kind: "row", node })),
    ];
    for (const entry of entries) {
      entry.keys = [entry.name, ...(entry.also ?? [])].map((key) => key.toLowerCase());
    }
    return entries;
  }

  // Equal texts come first, and then those that hold the wanted one.
  find(wanted) {
    this.entries ??= this.listEntries();
    const found = this.entries.filter(({ keys }) => keys.some((key) => key.includes(wanted)));
    return found.sort((a, b) => b.keys.includes(wanted) - a.keys.includes(wanted));
  }

  open() {
    const wanted = byId("search").value.trim().toLowerCase();
    if (!wanted) return this.close();
    const found = this.find(wanted), total = counted(found.length, "match", "matches");
    this.matches = found.slice(0, MOST_MATCHES);
    byId("matches").replaceChildren(
      html("p", { class: "faint" }, found.length > MOST_MATCHES ? `First ${MOST_MATCHES} of ${total}` : total),
      ...this.matches.map(({ name, kind }, index) =>
        html("div", { id: `match-${index}`, role: "option", "data-index": index },
          html("span", {}, name), html("span", { class: "faint" }, kind))),
    );
    byId("matches").hidden = false;
    byId("search").ariaExpanded = true;
    this.point(0);
  }

  close() {
    this.matches = [];
    byId("matches").hidden = true;
    byId("search").ariaExpanded = false;
    byId("search").removeAttribute("aria-activedescendant");
  }

  point(index) {
    if (!this.matches[index]) return;
    byId(`match-${this.active}`)?.removeAttribute("aria-selected");
    this.active = index;
    byId(`match-${index}`).ariaSelected = true;
    byId(`match-${index}`).scrollIntoView({ block: "nearest" });
    byId("search").setAttribute("aria-activedescendant", `match-${index}`);
  }

  pick(index) {
    if (this.matches[index]) this.choose(this.matches[index]);
  }
}
