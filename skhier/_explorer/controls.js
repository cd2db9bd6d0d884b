// Starts the page, and connects the pointer and the keyboard to the outline.

const ROWS_PER_UNFOLD = 10, ROWS_PER_PAGE = 12;
const SLOW_PIXELS = 4; // a move of the cut up to this long passes one merge at most

const tree = new Tree(JSON.parse(byId("data").textContent));
const labellings = tree.data.labellings.map((column) => new Labelling(tree, column));
// Back and Reload return to the same view, unless the file now holds another tree.
const { checksum } = byId("data").dataset;
const kept = history.state?.checksum === checksum ? history.state.state : null;
const outline = new Outline(tree, labellings, kept), { state } = outline;
const drawing = new Drawing(outline), panel = new Panel(outline);

// The controls are always written from the state, so that the two cannot disagree.
function showControls() {
  const { labelling } = outline;
  byId("summary").textContent =
    `${counted(tree.n, "leaf", "leaves")} in ${counted(outline.groupCount, "group", "groups")}`;
  byId("level").value = state.level;
  byId("color-by").value = state.colorBy;
  if (document.activeElement !== byId("groups")) byId("groups").value = state.count;
  byId("handle").ariaValueNow = state.count;
  for (const id of ["counter", "handle", "cut"]) byId(id).hidden = state.level > 0;
  byId("stage").classList.toggle("by-group", !labelling);
  const traced = labelling?.classes[state.traced];
  byId("mix-heading").replaceChildren(traced === undefined ? labelling?.name ?? ""
    : html("button", { title: "Show all labels again" }, `× ${traced}`));
}

function refresh(nodeToShow) {
  outline.layOut();
  if (nodeToShow !== undefined) drawing.scrollTo(nodeToShow);
  showControls();
  drawing.draw();
  panel.draw();
}

function goTo(node) {
  if (node < 0) return;
  outline.reveal(node);
  state.selected = node;
  refresh(node);
}

function toggle(node, rowCount) {
  if (tree.isLeaf(node)) return;
  if (outline.isOpen(node)) state.opened.set(node, false);
  else if (outline.isAbove[node]) state.opened.delete(node);
  else outline.unfold(node, rowCount);
  goTo(node);
}

function cutInto(count) {
  state.count = clamp(count, 1, tree.n);
  byId("notice").textContent = "";
  outline.regroup();
  refresh();
}

function trace(colorBy, traced) {
  Object.assign(state, { colorBy, traced });
  refresh();
}

// The tree

on("window", "click", (event) => {
  const part = event.target.closest("[data-node]");
  if (!part) return;
  const node = Number(part.dataset.node);
  if (part.classList.contains("knob")) return toggle(node, 2);
  if (event.detail === 2) return toggle(node, ROWS_PER_UNFOLD);
  state.selected = node;
  refresh();
});
on("scroller", "scroll", () => drawing.followScroll());
const step = (rows) => () => goTo(outline.rowBeside(rows));
const toggleSelected = () => toggle(state.selected, ROWS_PER_UNFOLD);
onKeys("scroller", {
  ArrowUp: step(-1), ArrowDown: step(1), PageUp: step(-ROWS_PER_PAGE), PageDown: step(ROWS_PER_PAGE),
  Home: step(-Infinity), End: step(Infinity), Enter: toggleSelected, " ": toggleSelected,
  ArrowLeft: () => (outline.isOpen(state.selected) ? toggleSelected() : goTo(tree.parent[state.selected])),
  ArrowRight: () => (outline.isOpen(state.selected) ? step(1)() : toggle(state.selected, 2)),
});

// The cut

// Merges can lie closer together than a pixel. So a slow move passes them one by one, and the line
// falls behind the pointer; a quick move passes as many as lie on its way.
function dragCut(pixels) {
  drawing.draggedTo = drawing.heightAt(drawing.x(drawing.cutHeight()) + pixels);
  const reach = Math.ceil((pixels / SLOW_PIXELS) ** 2), wanted = tree.countAt(drawing.draggedTo);
  cutInto(clamp(wanted, state.count - reach, state.count + reach));
}

for (const id of ["cut", "handle"]) {
  let lastX;
  on(id, "pointerdown", (event) => {
    byId(id).setPointerCapture(event.pointerId);
    byId("handle").focus({ preventScroll: true });
    lastX = event.clientX;
  });
  on(id, "pointermove", (event) => {
    if (!byId(id).hasPointerCapture(event.pointerId) || Math.abs(event.clientX - lastX) < 1) return;
    dragCut(event.clientX - lastX);
    lastX = event.clientX;
  });
}
const moveCut = (by) => () => {
  drawing.draggedTo = null;
  cutInto(state.count + by);
};
onKeys("handle", {
  ArrowLeft: moveCut(-1), ArrowDown: moveCut(-1), ArrowRight: moveCut(1), ArrowUp: moveCut(1),
  PageDown: moveCut(-10), PageUp: moveCut(10), Home: moveCut(-Infinity), End: moveCut(Infinity),
});
on("fewer", "click", moveCut(-1));
on("more", "click", moveCut(1));

// "2000" is typed as 2, 20 and 200. If it is refused, the cut returns to where it was before.
let countBeforeTyping = state.count;
on("groups", "focus", () => (countBeforeTyping = state.count));
on("groups", "input", ({ target }) => {
  drawing.draggedTo = null;
  if (target.value && target.validity.valid) return cutInto(target.valueAsNumber);
  if (!target.value && !target.validity.badInput) return;
  cutInto(countBeforeTyping);
  byId("notice").textContent = `This tree can be cut into 1 to ${whole(tree.n)} groups. ` +
    `Still showing ${whole(state.count)}.`;
});
for (const type of ["change", "blur"]) {
  on("groups", type, ({ target }) => (target.value = countBeforeTyping = state.count));
}

// The other controls

on("level", "change", ({ target }) => {
  state.level = Number(target.value);
  byId("notice").textContent = "";
  outline.regroup();
  outline.resetFolds();
  refresh();
});
on("color-by", "change", ({ target }) => trace(Number(target.value), null));
on("mix-heading", "click", ({ target }) => {
  if (!target.closest("button")) return;
  trace(state.colorBy, null);
  byId("scroller").focus();
});
new Search(tree, labellings, ({ node, column, code }) => {
  if (node === undefined) trace(column, code);
  goTo(node ?? labellings[column].home(code));
  byId("scroller").focus();
});
on("details", "click", ({ target }) => {
  const button = target.closest("button"), { node, more, column, code } = button?.dataset ?? {};
  if (more) panel.showMore(more);
  if (code) trace(Number(column), button.ariaPressed === "true" ? null : Number(code));
  if (node) {
    goTo(Number(node));
    byId("scroller").focus();
  }
});
on("fold", "click", toggleSelected);
on("parent", "click", () => goTo(tree.parent[state.selected]));
on("reset", "click", () => {
  outline.resetFolds();
  refresh();
});
on("download-members", "click", () =>
  downloadMembers(outline, state.selected, `members-${state.selected}.csv`));
on("download-groups", "click", () =>
  downloadMembers(outline, tree.root, `groups-${outline.groupCount}.csv`));
for (const type of ["click", "change", "input", "keyup", "pointerup"]) {
  addEventListener(type, () => history.replaceState({ checksum, state }, ""));
}

// The start

function offer(id, options) {
  byId(id).append(...options.map(([value, words]) => html("option", { value }, words)));
  byId(id).closest("label").hidden = options.length < 2;
}
const levels = Array.from({ length: tree.depth }, (_, at) =>
  [at + 1, at + 1 < tree.depth ? `level ${at + 1}` : "all groups"]);
offer("level", [...levels, [0, "a cut"]]);
offer("color-by", [[-1, "by group"], ...labellings.map(({ name }, column) => [column, `by ${name}`])]);
byId("groups").max = byId("handle").ariaValueMax = tree.n;
refresh(kept?.selected);
new ResizeObserver(() => drawing.draw()).observe(byId("scroller"));
