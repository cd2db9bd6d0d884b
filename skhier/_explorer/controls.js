// Starts the page, and connects the pointer and the keyboard to the outline.

const ROWS_PER_UNFOLD = 10, ROWS_PER_PAGE = 12;
const SLOW_PIXELS = 4; // a move of the cut up to this long passes one merge at most

document.querySelector("main").classList.toggle("has-map", !!data.map);
byId("map-pane").hidden = byId("map-help").hidden = !data.map;
byId("history").hidden = !data.groups.length;
byId("no-map").textContent = data.map ? "" : data.mapNote;

const curation = new Curation(new Tree(data));
// Back and Reload return to the same view, unless the file or the edits have changed since.
const version = () => `${byId("data").dataset.checksum} ${curation.log.map(({ words }) => words)}`;
const kept = history.state?.version === version() ? history.state.state : null;
const outline = new Outline(curation.groups, kept), { state } = outline;
const coloring = new Coloring(outline, new Groups(curation.fitted, data.groups, []));
const drawing = new Drawing(outline, coloring), panel = new Panel(outline, curation);
const map = data.map && new RowMap(outline, coloring);

const option = (value, words) => html("option", { value }, words);

function offerChoices() {
  const { depth } = outline.groups, levels = Array.from({ length: depth }, (_, at) => at + 1);
  byId("level").replaceChildren(
    ...levels.map((level) => (level < depth ? option(level, `level ${level}`) : option(ALL_LEVELS, "all groups"))),
    // The tree that the page makes for edited groups is not the one that Python will make.
    ...(outline.tree === curation.fitted ? [option(CUT, "a cut")] : []));
  const views = Map.groupBy(markers.features.keys(), (column) => markers.features[column][0]);
  byId("color-by").replaceChildren(
    option("group", "by group"),
    ...(depth > 1 ? levels : []).map((level) => option(`level:${level}`, `by level ${level}`)),
    ...labellings.map(({ key, name }) => option(key, `by ${name}`)),
    ...(data.confidence ? [option("confidence", "by confidence")] : []),
    ...Array.from(views, ([view, columns]) => html("optgroup", { label: `Markers: ${view}` },
      ...columns.map((column) => option(`marker:${column}`, markers.features[column][1])).sort((a, b) => a.text.localeCompare(b.text)))));
  for (const id of ["level", "color-by"]) byId(id).closest("label").hidden = byId(id).length < 2;
}

// The controls are always written from the state, so that the two cannot disagree.
function showControls() {
  const labelling = outline.truth, traced = labelling?.classes[state.traced];
  byId("summary").textContent = `${counted(outline.tree.n, "row")} in ${counted(outline.branches.length, "group")}`;
  byId("stage").classList.toggle("unlabelled", !labelling);
  byId("level").value = state.level;
  byId("color-by").value = state.colorBy;
  if (document.activeElement !== byId("groups")) byId("groups").value = state.count;
  byId("handle").ariaValueNow = byId("handle").textContent = state.count;
  for (const id of ["counter", "handle", "cut"]) byId(id).hidden = state.level !== CUT;
  byId("tree-out").ariaDisabled = !state.axis;
  update("mix-heading", [traced === undefined ? html("span", {}, labelling?.name ?? "")
    : html("button", { title: "Show all labels again" }, `× ${traced}`)]);
  byId("undo").ariaDisabled = !curation.log.length;
  byId("redo").ariaDisabled = !curation.undone.length;
  byId("save").classList.toggle("primary", !curation.isSaved);
}

function refresh(scrolls) {
  const colorsChanged = coloring.update(), focus = document.activeElement;
  outline.layOut();
  if (scrolls) drawing.scrollToSelection();
  showControls();
  drawing.draw();
  panel.draw();
  if (map) {
    update("legend", [...coloring.legend(), ...(data.mapNote ? [faint(data.mapNote)] : [])]);
    map.recolor(colorsChanged);
  }
  // A button that has vanished hands the focus on.
  if (focus.hidden) byId("scroller").focus({ preventScroll: true });
  if (focus.dataset.code && !focus.isConnected && !focus.id) {
    byId("legend").querySelector(`[data-code="${focus.dataset.code}"]`)?.focus();
  }
}

// Selecting

function goTo(node, groupId) {
  if (node < 0) return;
  outline.reveal(node);
  outline.select(node, groupId);
  if (!outline.tree.isLeaf(node)) drawing.showHeight(outline.tree.height(node));
  map?.reveal(outline.selectedRows);
  refresh(true);
}

function openGroup(group, isSecond) {
  const first = outline.group;
  const isApart = first && !outline.tree.contains(first.node, group.node) && !outline.tree.contains(group.node, first.node);
  if (isSecond && isApart && !group.isCut) {
    state.otherId = group.id;
    return refresh();
  }
  if (group.level > state.level) showLevel(ALL_LEVELS);
  goTo(group.node, group.id);
}

function openRow(row) {
  openGroup(outline.groupOf(row));
  state.row = row;
  refresh();
}

function pick(rows) {
  outline.select(outline.tree.root);
  state.picked = rows;
  refresh();
}

function clear() {
  state.traced = null;
  pick(null);
}

function toggle(node, rowCount) {
  if (outline.tree.isLeaf(node)) return;
  if (outline.isOpen(node)) state.opened.set(node, false);
  else if (outline.isAbove[node]) state.opened.delete(node);
  else outline.unfold(node, rowCount);
  goTo(node, state.groupId);
}

// Other groups get one row each. The selection stays as it is, even if a fold now hides it.
function showLevel(level, groups) {
  Object.assign(state, { level, opened: new Map(), otherId: null });
  outline.regroup(groups);
  notify("");
}

function cutInto(count) {
  state.count = clamp(count, 1, outline.tree.n);
  showLevel(CUT);
  drawing.showHeight(drawing.cutHeight());
  refresh();
}

function colorBy(key, traced = null) {
  Object.assign(state, { colorBy: key, traced });
  refresh();
}

// The tree

on("window", "click", (event) => {
  const part = event.target.closest("[data-node]");
  if (!part) return;
  const node = Number(part.dataset.node), group = outline.groupsAt(node).at(part.dataset.nth ?? 0);
  if (part.classList.contains("knob")) return toggle(node, 2);
  if (group && (event.shiftKey || event.ctrlKey || event.metaKey)) return openGroup(group, true);
  if (event.detail === 2) return toggle(node, ROWS_PER_UNFOLD);
  outline.select(node, group?.id);
  map?.reveal(outline.selectedRows);
  refresh();
});
on("scroller", "scroll", () => drawing.followScroll());
const zoomTree = (factor, about) => {
  drawing.zoom(factor, about);
  refresh();
};
on("stage", "wheel", (event) => {
  const { left, right } = byId("axis").getBoundingClientRect();
  if (!event.ctrlKey && !event.target.closest("#axis")) return;
  event.preventDefault();
  zoomTree(wheelFactor(event), event.clientX < right ? drawing.heightAt(event.clientX - left) : undefined);
});
on("tree-in", "click", () => zoomTree(2));
on("tree-out", "click", () => zoomTree(0.5));
const step = (steps) => () => {
  const { node, nth } = outline.rowBeside(steps);
  goTo(node, outline.groupsAt(node)[nth]?.id);
};
const toggleSelected = () => toggle(state.selected, ROWS_PER_UNFOLD);
function goToParent() {
  const parent = outline.group?.parent;
  if (parent) goTo(parent.node ?? outline.tree.root, parent.id);
  else goTo(outline.tree.parent[state.selected]);
}
onKeys("scroller", {
  ArrowUp: step(-1), ArrowDown: step(1), PageUp: step(-ROWS_PER_PAGE), PageDown: step(ROWS_PER_PAGE),
  Home: step(-Infinity), End: step(Infinity), Enter: toggleSelected, " ": toggleSelected, Escape: clear,
  ArrowLeft: () => (outline.isOpen(state.selected) ? toggleSelected() : goToParent()),
  ArrowRight: () => (outline.isOpen(state.selected) ? step(1)() : toggle(state.selected, 2)),
  "+": () => zoomTree(2), "=": () => zoomTree(2), "-": () => zoomTree(0.5),
});

// The cut

// Merges can lie closer together than a pixel. So a slow move passes them one by one, and a quick
// move passes as many as lie on its way. The line always stands where the number puts it.
function dragCut(pixels) {
  drawing.draggedTo = drawing.heightAt(drawing.x(drawing.cutHeight()) + pixels);
  const reach = Math.ceil((pixels / SLOW_PIXELS) ** 2), wanted = outline.tree.countAt(drawing.draggedTo);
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
  notify(`This tree can be cut into 1 to ${whole(outline.tree.n)} groups. Still showing ${whole(state.count)}.`);
});
for (const type of ["change", "blur"]) {
  on("groups", type, ({ target }) => (target.value = countBeforeTyping = state.count));
}

// The other controls

on("level", "change", ({ target }) => {
  showLevel(Number(target.value));
  refresh(true);
});
on("reset", "click", () => {
  Object.assign(state, { opened: new Map(), axis: null });
  refresh(true);
});
on("color-by", "change", ({ target }) => colorBy(target.value));
on("mix-heading", "click", ({ target }) => {
  if (!target.closest("button")) return;
  colorBy(state.colorBy);
  byId("scroller").focus();
});
new Search(outline, ({ group, row, rows, labelling, code, marker }) => {
  byId("scroller").focus({ preventScroll: true });
  if (marker !== undefined) return colorBy(`marker:${marker}`);
  if (labelling) colorBy(labelling.key, code);
  if (group) openGroup(group);
  else if (rows) pick(rows);
  else goTo(row ?? labelling.home(outline.tree, code));
}, (rows) => {
  outline.found = rows;
  refresh();
});
for (const id of ["details", "legend"]) {
  on(id, "click", ({ target }) => {
    const button = target.closest("button"), { node, id, more, color, code } = button?.dataset ?? {};
    const isPressed = button?.ariaPressed === "true";
    if (more) panel.showMore(more);
    if (code) colorBy(color, isPressed ? null : Number(code));
    else if (color) colorBy(isPressed ? data.colorBy : color);
    if (!node) return;
    goTo(Number(node), id && JSON.parse(id));
    byId("scroller").focus();
  });
}
on("fold", "click", toggleSelected);
on("parent", "click", goToParent);
on("clear", "click", clear);
on("zoom", "click", () => {
  const { tree } = outline, node = state.selected;
  map?.zoomTo(outline.selectedRows);
  if (state.picked || tree.isLeaf(node)) return;
  drawing.setAxis(0, 1.04 * tree.height(node));
  if (outline.isOpen(node)) refresh(true);
  else toggleSelected();
});
on("download-members", "click", () => {
  const name = state.picked ? "selection" : outline.group ? `group-${outline.group.path}` : `members-${state.selected}`;
  downloadRows(outline, outline.selectedRows, `${name}.csv`);
});
on("download-groups", "click", () => downloadRows(outline, outline.tree.order, `groups-${outline.branches.length}.csv`));
for (const type of ["click", "change", "input", "keyup", "pointerup"]) {
  addEventListener(type, () => history.replaceState({ version: version(), state }, ""));
}

if (map) connectMap(map, { openRow, openGroup, pick, clear });
connectCuration(curation, outline, (id) => {
  const { groups } = curation, group = groups.all.find((group) => group.id === id);
  if (groups === outline.groups) return refresh();
  const isReshaped = groups.tree !== outline.tree, { opened, level } = state;
  showLevel(level === CUT || level >= groups.depth || group?.level > level ? ALL_LEVELS : level, groups);
  if (!isReshaped && level !== CUT) state.opened = opened;
  else state.axis = null;
  if (state.colorBy.startsWith("level") && (groups.depth < 2 || coloring.number > groups.depth)) state.colorBy = "group";
  offerChoices();
  goTo(group?.node ?? groups.tree.root, group?.id);
}, (other) => openGroup(other, true));

// The start

offerChoices();
byId("groups").max = byId("handle").ariaValueMax = outline.tree.n;
refresh(!!kept);
if (!curation.isSaved) notify(`${counted(curation.log.length, "edit")} from your last visit, not yet saved.`);
new ResizeObserver(() => drawing.draw()).observe(byId("scroller"));
Promise.all([unpack(data.packedTexts).json(), unpack(data.markers.packed).arrayBuffer()]).then(([texts, values]) => {
  data.texts = texts;
  markers.values = new Uint8Array(values);
  refresh();
  document.body.dataset.ready = "";
});
