// The colours of the branches and of the rows, and their legend.

// The Viridis scale, reversed so that high values are dark, and from a pale grey for the lowest.
const RAMP = ["#d3d8cf", "#addc30", "#5ec962", "#28ae80", "#21918c", "#2c728e", "#3b528b", "#472d7b", "#440154"];
const NO_VALUE = "#f1f3f5";
const SHADES = [0, 0.42, -0.36, 0.22, -0.18, -0.52]; // towards white or black, for subgroups
const FEWEST_HUES = 6, MOST_IN_LEGEND = 60;

const channels = (color) => [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16));
const blend = (from, to, share) => `#${channels(from).map((value, at) =>
  Math.round(value + share * (channels(to)[at] - value)).toString(16).padStart(2, "0")).join("")}`;
const RAMP_STEPS = Array.from({ length: 64 }, (_, step) => {
  const at = (step / 64) * (RAMP.length - 1);
  return blend(RAMP[Math.floor(at)], RAMP[Math.floor(at) + 1], at % 1);
});
const rampColor = (value) => RAMP_STEPS[Math.round(63 * value)] ?? NO_VALUE;

class Coloring {
  constructor(outline, fitted) {
    Object.assign(this, { outline, state: outline.state, numbers: new Map() });
    // "By group" gives hues to the first level that has enough groups, and shades to those below.
    const count = (level) => fitted.all.filter((group) => this.endsAt(group, level)).length;
    for (this.hueLevel = 1; this.hueLevel < fitted.depth && count(this.hueLevel) < FEWEST_HUES; ) this.hueLevel++;
    for (let level = 1; level <= fitted.depth; level++) {
      for (const group of fitted.all) if (this.endsAt(group, level)) this.hue(group, level);
    }
  }

  endsAt(group, level) { return group.level <= level && !(group.children[0]?.level <= level); }

  // A group keeps its colour through the edits.
  hue(group, level) {
    const numbers = this.numbers.get(level) ?? this.numbers.set(level, new Map()).get(level);
    if (!numbers.has(group.id)) numbers.set(group.id, numbers.size);
    return paletteColor(numbers.get(group.id));
  }

  // Follow the state. Returns whether any colour may have changed.
  update() {
    const { outline, state } = this, { tree } = outline;
    const inputs = [outline.isAbove, state.colorBy, state.colorBy.startsWith("marker") && markers.values];
    if (inputs.every((input, at) => input === this.inputs?.[at])) return false;
    const [kind, number] = state.colorBy.split(":");
    Object.assign(this, { inputs, kind, number: Number(number), values: null, ofGroups: new Map() });
    if (kind === "marker") this.values = markers.ofAllRows(this.number, tree.n);
    if (kind === "confidence") this.values = Float32Array.from(data.confidence, (value) => (value ?? NaN) / 100);
    if (!this.values) return true;
    [this.sums, this.counts] = [new Float64Array(tree.n + 1), new Int32Array(tree.n + 1)];
    tree.order.forEach((row, at) => {
      this.sums[at + 1] = this.sums[at] + (this.values[row] || 0);
      this.counts[at + 1] = this.counts[at] + (this.values[row] >= 0);
    });
    return true;
  }

  // How much a value stands out. Doubtful rows are the ones to look at.
  strength(value) { return this.kind === "confidence" ? 1 - value : value; }

  ofGroup(group) {
    if (this.ofGroups.has(group)) return this.ofGroups.get(group);
    const byLevel = this.kind === "level", level = byLevel ? this.number : Math.min(this.hueLevel, this.state.level);
    let color = GREY;
    if (this.endsAt(group, level)) color = this.hue(group, level);
    else if (group.level > level) {
      color = this.ofGroup(group.parent);
      const weight = group.parent.level > level ? 0.5 : 1;
      const [red, green, blue] = channels(color), lightness = (0.3 * red + 0.6 * green + 0.1 * blue) / 255;
      let shade = weight * SHADES[group.parent.children.indexOf(group) % SHADES.length];
      // A pale colour cannot get paler, nor a dark one darker.
      if (shade > 0 ? lightness > 0.62 : lightness < 0.25) shade *= -0.55;
      if (!byLevel && group.level <= this.state.level) color = blend(color, shade > 0 ? "#ffffff" : "#000000", Math.abs(shade));
    }
    return this.ofGroups.set(group, color).get(group);
  }

  ofRow(row) {
    const { outline } = this, code = outline.labelling?.codes[row];
    if (this.values) return rampColor(this.strength(this.values[row]));
    if (code !== undefined) return code < 0 ? GREY : paletteColor(code);
    const isCut = this.state.level === CUT && this.kind === "group";
    return isCut ? paletteColor(outline.numbers[outline.branch(row)]) : this.ofGroup(outline.groups.home[row]);
  }

  // With labels a group takes the colour of its commonest one, so that a colour has one meaning.
  ofNode(node) {
    const { outline } = this, { tree, groups, labelling } = outline;
    if (this.values) {
      const across = (sums) => sums[tree.start[node] + tree.size[node]] - sums[tree.start[node]];
      const strength = this.strength(across(this.sums) / across(this.counts));
      return strength > 0.1 ? rampColor(strength) : "#b9c2cb";
    }
    if (labelling) {
      const commonest = outline.isAbove[node] ? null : labelling.branchMix(tree, outline.branch(node)).parts[0];
      return commonest ? paletteColor(commonest[0]) : GREY;
    }
    const [row] = tree.leaves(node);
    if (this.state.level === CUT && this.kind === "group") return outline.isAbove[node] ? GREY : this.ofRow(row);
    const group = groups.lineage(groups.home[row]).findLast((group) => tree.contains(group.node, node));
    return group ? this.ofGroup(group) : GREY;
  }

  legend() {
    const { labelling, tree } = this.outline;
    if (this.values) {
      const isMarker = this.kind === "marker", ramp = isMarker ? RAMP : RAMP.toReversed(), known = this.counts[tree.n];
      return [
        html("strong", {}, isMarker ? markers.features[this.number][1] : "Confidence in the row's fitted group"),
        faint(isMarker ? "low" : "0"), html("span", { class: "ramp", style: `background:linear-gradient(90deg,${ramp})` }),
        faint(isMarker ? "high" : "1"), faint(known < tree.n ? `known for ${counted(known, "row")}` : ""),
      ];
    }
    if (!labelling) return [];
    const { parts } = labelling.branchMix(tree, tree.root), more = parts.length - MOST_IN_LEGEND;
    return [
      ...parts.slice(0, MOST_IN_LEGEND).map(([code]) =>
        html("button", { class: "plain", "data-color": labelling.key, "data-code": code, "aria-pressed": code === this.state.traced },
          swatch(paletteColor(code)), clipped(labelling.classes[code], 28))),
      faint(more > 0 ? `and ${whole(more)} more` : ""),
    ];
  }
}
