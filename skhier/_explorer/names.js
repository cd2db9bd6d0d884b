// The groups' names on the map: coarse ones from afar, finer ones close up, and none over another.

const SAMPLED_ROWS = 80, TRIED_SPOTS = 12, MOST_NAMES = 150;
const ZOOM_PER_LEVEL = 1.5, ROOM_PER_NAME = 24; // a group's radius in pixels, for each subgroup's name
const LINE_LETTERS = 17, NAME_GAP = 3;

class MapNames {
  constructor(map) {
    Object.assign(this, { map, outline: map.outline, shapes: new Map(), boxes: [] });
    this.ruler = html("canvas", {}).getContext("2d");
    this.family = getComputedStyle(document.body).fontFamily;
  }

  // A sample of a branch's rows, from the heart of its densest part outwards, and its radius.
  shape(node) {
    const { xs, ys } = this.map, { tree } = this.outline;
    if (tree !== this.tree) Object.assign(this, { tree, shapes: new Map() });
    if (!this.shapes.has(node)) {
      const all = tree.leaves(node).filter((row) => this.map.has(row)), stride = Math.ceil(all.length / SAMPLED_ROWS);
      const sample = Array.from(all.filter((_, at) => at % stride === 0));
      const distance = (a, b) => Math.sqrt((xs[a] - xs[b]) ** 2 + (ys[a] - ys[b]) ** 2);
      const remoteness = new Map(sample.map((a) => [a, sample.reduce((sum, b) => sum + Math.sqrt(distance(a, b)), 0)]));
      const rows = sample.sort((a, b) => remoteness.get(a) - remoteness.get(b));
      this.shapes.set(node, { rows, radius: rows.length ? distance(rows[0], rows[Math.floor(0.7 * rows.length)]) : 0 });
    }
    return this.shapes.get(node);
  }

  // The groups to name at this zoom, the most important first.
  candidates() {
    const { outline, map } = this, { tree, state, group: selected, other } = outline, { coloring } = map;
    const bySize = (a, b) => tree.size[b] - tree.size[a];
    if (state.level === CUT) {
      if (outline.branches !== this.branches) this.largest = outline.branches.toSorted(bySize).slice(0, MOST_NAMES);
      this.branches = outline.branches;
      return this.largest.flatMap((node) => outline.groupsAt(node));
    }
    const { zoom } = state.view, found = [], asked = coloring.kind === "level" ? coloring.number : 0;
    const leadsToSelection = (group) => [selected, other].some((end) => end && outline.groups.holds(group, end));
    const visit = (group, wantedZoom) => {
      const { children } = group, isSplit = children[0]?.level <= state.level;
      const hasHues = children[0]?.level <= coloring.hueLevel && !asked;
      const hasRoom = this.shape(group.node).radius * map.scale > ROOM_PER_NAME * Math.sqrt(children.length);
      const givesWay = isSplit && (children[0].level <= asked || leadsToSelection(group) ||
        (zoom >= wantedZoom && (hasRoom || hasHues || zoom >= 4 * wantedZoom)));
      // Where the hues tell subgroups apart, those are named too, and the first level as regions.
      const isRegion = group.level === 1 && tree.size[group.node] < 0.7 * tree.n;
      if (!givesWay && (isRegion || !(isSplit && hasHues))) found.push(group);
      if (givesWay || (isSplit && hasHues)) {
        for (const child of children) visit(child, hasHues ? wantedZoom : wantedZoom * ZOOM_PER_LEVEL);
      }
    };
    for (const group of outline.groups.top.children) visit(group, ZOOM_PER_LEVEL);
    const isChosen = (group) => group === other || (selected ? outline.groups.holds(selected, group) : false);
    return found.sort((a, b) => isChosen(b) - isChosen(a) || bySize(a.node, b.node));
  }

  // A name on one line, or on two that are about equally long. A long list loses its last words.
  wrap(name) {
    const words = name.trim().split(/\s+/), length = (part) => part.join(" ").length;
    while (length(words) > 2 * LINE_LETTERS && words.length > 2) words.splice(-2, 2, `${words.at(-2).replace(/,$/, "")}…`);
    const splits = words.map((_, at) => [words.slice(0, at + 1), words.slice(at + 1)]);
    const widest = (lines) => Math.max(...lines.map(length));
    const lines = length(words) > LINE_LETTERS ? splits.sort((a, b) => widest(a) - widest(b))[0] : [words];
    return lines.filter(length).map((line) => clipped(line.join(" "), LINE_LETTERS + 8));
  }

  draw() {
    const { map, ruler } = this, tools = byId("map-tools");
    const taken = [{ left: tools.offsetLeft, top: tools.offsetTop, width: tools.offsetWidth, height: tools.offsetHeight }];
    const isFree = (a) => taken.every((b) => a.left + a.width + NAME_GAP < b.left || b.left + b.width + NAME_GAP < a.left ||
      a.top + a.height + NAME_GAP < b.top || b.top + b.height + NAME_GAP < a.top);
    const groups = this.candidates();
    const regions = new Set(groups.flatMap((group) => this.outline.groups.lineage(group).slice(0, -1)));
    for (const group of groups) {
      const { rows } = this.shape(group.node), inSight = rows.filter((row) => map.inSight(...map.place(row)));
      if (inSight.length <= rows.length / 8 || taken.length > MOST_NAMES) continue;
      const isRegion = regions.has(group), lines = this.wrap(group.name);
      const size = (isRegion ? 15 : group.level <= map.coloring.hueLevel ? 13 : 12) - (map.width < 500 ? 2 : 0), lineHeight = size + 2;
      const font = `${isRegion ? "italic 700" : 600} ${size}px/${lineHeight}px ${this.family}`;
      ruler.font = font;
      const width = Math.ceil(Math.max(...lines.map((line) => ruler.measureText(line).width))) + 8;
      const height = lineHeight * lines.length;
      // The name of a small cloud stands beside it, so as not to hide it.
      const radius = this.shape(group.node).radius * map.scale, beside = height / 2 + 1.2 * radius + 5;
      const lifts = radius < 0.6 * height ? [beside, -beside, 0] : [0], stride = Math.ceil(inSight.length / TRIED_SPOTS);
      const spots = inSight.filter((_, at) => at % stride === 0 && at < 0.8 * inSight.length).flatMap((row) => {
        const [x, y] = map.place(row), left = Math.round(clamp(x - width / 2, 2, map.width - width - 2));
        return lifts.map((lift) => ({ left, top: Math.round(clamp(y - lift - height / 2, 2, map.height - height - 2)), width, height }));
      });
      const spot = spots.find(isFree), isLit = rows.filter((row) => map.isLit[row]).length > rows.length / 4;
      const hasHue = !isRegion && ["group", "level"].includes(map.coloring.kind);
      const color = hasHue ? blend(map.coloring.ofNode(group.node), "#000000", 0.55) : "";
      if (spot) taken.push({ ...spot, group, lines, font, color, kinds: classes({ unlit: !isLit, region: isRegion }) });
    }
    this.boxes = taken.slice(1);
    update("names", this.boxes.map(({ left, top, width, height, lines, font, color, kinds }) => html("span", {
      class: kinds, style: `translate:${left}px ${top}px;width:${width}px;height:${height}px;font:${font};color:${color}`,
    }, lines.join("\n"))));
  }

  groupAt(x, y) {
    return this.boxes.find(({ left, top, width, height }) => x >= left && x <= left + width && y >= top && y <= top + height)?.group;
  }
}
