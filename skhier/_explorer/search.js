// The search box. It finds groups by name, path or marker, rows by name or text, labels and markers.

const MOST_MATCHES = 30;

class Search {
  constructor(outline, choose, light) {
    Object.assign(this, { outline, choose, light, matches: [] });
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

  findRows(wanted) {
    const { n } = this.outline.tree;
    if (!this.keys || this.texts !== data.texts) {
      this.texts = data.texts;
      this.keys = Array.from({ length: n }, (_, row) => `${rowName(row)}\n${rowText(row)}`.toLowerCase());
    }
    return rowsWhere(n, (row) => this.keys[row].includes(wanted));
  }

  // Equal texts come first, and then those that hold the wanted one.
  find(wanted, rows) {
    const entries = [
      ...this.outline.groups.all.map((group) => ({
        name: group.name, kind: `group ${group.path}`, group, keys: [group.name, group.path],
        also: group.facts?.markers.filter((marker) => marker[2] > 0).map((marker) => marker[1]),
      })),
      ...labellings.flatMap((labelling) =>
        labelling.classes.map((name, code) => ({ name, kind: labelling.name, labelling, code }))),
      ...markers.features.map(([, name], marker) => ({ name, kind: "colour by marker", marker })),
    ].filter(({ name, keys = [name], also = [] }) => [...keys, ...also].some((key) => key.toLowerCase().includes(wanted)));
    const equal = rows.filter((row) => this.keys[row].startsWith(`${wanted}\n`));
    const listed = [...new Set([...equal.slice(0, MOST_MATCHES), ...rows.slice(0, MOST_MATCHES)])].map((row) =>
      ({ name: clipped(rowText(row) || rowName(row), 120), kind: "row", row, keys: [rowName(row)] }));
    const isEqual = ({ name, keys = [name] }) => keys.some((key) => key.toLowerCase() === wanted);
    const best = [...entries, ...listed].sort((a, b) => isEqual(b) - isEqual(a)).slice(0, MOST_MATCHES);
    if (rows.length > 1) best.splice(1, 0, { name: `Select all ${whole(rows.length)} rows`, kind: "", rows });
    return [best, entries.length + rows.length];
  }

  open() {
    const wanted = byId("search").value.trim().toLowerCase();
    if (!wanted) return this.close();
    const rows = this.findRows(wanted), [matches, count] = this.find(wanted, rows), total = counted(count, "match", "matches");
    this.matches = matches;
    byId("matches").replaceChildren(
      html("p", { class: "faint" }, count > MOST_MATCHES ? `First ${MOST_MATCHES} of ${total}` : total),
      ...matches.map(({ name, kind }, index) =>
        html("div", { id: `match-${index}`, role: "option", "data-index": index }, html("span", {}, name), faint(kind))),
    );
    byId("matches").hidden = false;
    byId("search").ariaExpanded = true;
    this.point(0);
    this.light(rows.length ? rows : null);
  }

  close() {
    this.matches = [];
    byId("matches").hidden = true;
    byId("search").ariaExpanded = false;
    byId("search").removeAttribute("aria-activedescendant");
    if (this.outline.found) this.light(null);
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
