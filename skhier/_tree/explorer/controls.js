// Starts the page, and connects the mouse and the keyboard to the tree.

const MOST_MATCHES = 30, ROWS_PER_UNFOLD = 10;

const tree = new Tree(JSON.parse(byId("data").textContent));
const drawing = new Drawing(tree);
const on = (id, type, handler) => byId(id).addEventListener(type, handler);

function refresh() {
  tree.layOut();
  drawing.draw();
  describeSelection(tree);
}

function goTo(node) {
  if (node === undefined || node < 0) return;
  tree.reveal(node);
  tree.selected = node;
  refresh();
  drawing.scrollTo(node);
}

function toggle(node, rowCount) {
  if (tree.isOpen(node)) tree.opened.set(node, false);
  else tree.unfold(node, rowCount);
  goTo(node);
}

function showMatches() {
  const text = byId("search").value.trim(), leaves = text ? tree.search(text) : [];
  byId("matches").hidden = !text;
  byId("matches").replaceChildren(
    html("p", { class: "faint" }, counted(leaves.length, "match", "matches")),
    ...leaves.slice(0, MOST_MATCHES)
      .map((leaf) => html("button", { "data-node": leaf }, tree.name(leaf))),
  );
}

on("picture", "click", (event) => {
  const part = event.target.closest("[data-node]");
  if (!part) return;
  const node = Number(part.dataset.node);
  if (part.classList.contains("knob")) return toggle(node, 2);
  tree.selected = node;
  refresh();
});
on("scroller", "scroll", () => drawing.draw());
on("scroller", "keydown", (event) => {
  const node = tree.selected, start = tree.start[node];
  const action = {
    ArrowUp: () => goTo(tree.rows.findLast((row) => tree.start[row] < start)),
    ArrowDown: () => goTo(tree.rows.find((row) => row !== node && tree.start[row] >= start)),
    ArrowLeft: () => (tree.isOpen(node) ? toggle(node) : goTo(tree.parent[node])),
    ArrowRight: () => tree.isOpen(node) || toggle(node, 2),
  }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
});

for (const id of CUT_PARTS) {
  on(id, "pointerdown", (event) => byId(id).setPointerCapture(event.pointerId));
  on(id, "pointermove", (event) => {
    if (!byId(id).hasPointerCapture(event.pointerId)) return;
    tree.cutAt(drawing.heightAt(event.clientX));
    byId("groups").value = tree.groups;
    refresh();
  });
}
on("groups", "input", ({ target }) => {
  if (!target.value || !target.validity.valid) return;
  tree.cutInto(target.valueAsNumber);
  refresh();
});
on("groups", "change", ({ target }) => (target.value = tree.groups));

on("search", "input", showMatches);
on("search", "focus", showMatches);
on("search", "keydown", (event) => {
  if (event.key === "Enter") byId("matches").querySelector("button")?.click();
});
on("matches", "click", ({ target }) => {
  if (!target.dataset.node) return;
  goTo(Number(target.dataset.node));
  byId("matches").hidden = true;
});
document.addEventListener("pointerdown", ({ target }) => {
  if (!target.closest(".search")) byId("matches").hidden = true;
});

on("fold", "click", () => toggle(tree.selected, ROWS_PER_UNFOLD));
on("parent", "click", () => goTo(tree.parent[tree.selected]));
on("reset", "click", () => {
  tree.resetFolds();
  refresh();
});
on("download-members", "click", () =>
  downloadMembers(tree, tree.selected, `members-${tree.selected}.csv`));
on("download-groups", "click", () => downloadMembers(tree, tree.root, `groups-${tree.groups}.csv`));

byId("summary").textContent = counted(tree.n, "leaf", "leaves");
Object.assign(byId("groups"), { max: tree.n, value: tree.groups });
refresh();
new ResizeObserver(() => drawing.draw()).observe(byId("scroller"));
