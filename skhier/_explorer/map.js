// The map of the rows. It writes the pixels itself, which needs no GPU and pans 100,000 rows smoothly.

const MAP_MARGIN = 26, MOST_ZOOM = 400, MANY_ROWS = 20000, REST_TIME = 400;
const UNLIT = 0.84; // how far a row outside the selection fades towards white
const pixelOf = (color) => channels(color).reduce((pixel, value, at) => pixel | (value << (8 * at)), 0);

class RowMap {
  constructor(outline, coloring) {
    Object.assign(this, { outline, coloring, state: outline.state, lasso: [], hovered: -1 });
    [this.xs, this.ys] = [data.map.x, data.map.y].map((values) => new Float32Array(values.map((value) => value ?? NaN)));
    const rows = (this.rows = rowsWhere(this.xs.length, (row) => this.has(row)));
    // Shuffled, or the last batch or class would cover the others.
    for (let at = 1; at < rows.length; at++) {
      const other = (Math.imul(at, 2654435761) >>> 0) % (at + 1), row = rows[at];
      rows[at] = rows[other];
      rows[other] = row;
    }
    this.whole = this.bounds(rows);
    this.state.view ??= { ...this.whole.centre, zoom: 1 };
    this.names = new MapNames(this);
    this.resize();
  }

  has(row) { return this.xs[row] >= 0; }
  get scale() { return this.scaleFor(this.whole) * this.state.view.zoom; }

  scaleFor({ width, height }) {
    return Math.max(1e-6, Math.min((this.width - 2 * MAP_MARGIN) / width, (this.height - 3 * MAP_MARGIN) / height));
  }

  toScreen(x, y) {
    const { scale, state: { view } } = this;
    return [this.width / 2 + (x - view.x) * scale, this.height / 2 - (y - view.y) * scale];
  }

  fromScreen(left, top) {
    const { scale, state: { view } } = this;
    return [view.x + (left - this.width / 2) / scale, view.y - (top - this.height / 2) / scale];
  }

  place(row) { return this.toScreen(this.xs[row], this.ys[row]); }
  inSight(left, top) { return left >= 0 && left <= this.width && top >= 0 && top <= this.height; }

  // The box round some rows, without this share of them at each side.
  bounds(rows, trimmed = 0) {
    const [[left, right], [bottom, top]] = [this.xs, this.ys].map((values) => {
      const sorted = new Float32Array(rows).map((row) => values[row]).sort(), skipped = Math.floor(trimmed * rows.length);
      return [sorted[skipped], sorted.at(-1 - skipped)];
    });
    return { centre: { x: (left + right) / 2, y: (bottom + top) / 2 }, width: right - left || 1, height: top - bottom || 1 };
  }

  // Moving about

  look({ x, y }, zoom) {
    const { centre, width, height } = this.whole;
    x = clamp(x, centre.x - width / 2, centre.x + width / 2);
    y = clamp(y, centre.y - height / 2, centre.y + height / 2);
    this.state.view = { x, y, zoom: clamp(zoom, 0.5, MOST_ZOOM) };
    // Many rows move as hard-edged dots, which are quicker, and get their soft edges back at rest.
    this.isMoving = this.rows.length > MANY_ROWS;
    clearTimeout(this.restTimer);
    if (this.isMoving) this.restTimer = setTimeout(() => this.rest(), REST_TIME);
    this.redraw();
  }

  rest() {
    this.isMoving = false;
    this.redraw();
  }

  pan(right, down) {
    const { x, y, zoom } = this.state.view;
    this.look({ x: x - right / this.scale, y: y + down / this.scale }, zoom);
  }

  zoom(factor, left = this.width / 2, top = this.height / 2) {
    const { view } = this.state, [x, y] = this.fromScreen(left, top);
    factor = clamp(view.zoom * factor, 0.5, MOST_ZOOM) / view.zoom;
    this.look({ x: x + (view.x - x) / factor, y: y + (view.y - y) / factor }, view.zoom * factor);
  }

  fit() { this.look(this.whole.centre, 1); }

  zoomTo(rows) {
    const shown = rows.filter((row) => this.has(row));
    if (!shown.length) return;
    const box = this.bounds(shown, 0.02);
    this.look(box.centre, clamp((0.8 * this.scaleFor(box)) / this.scaleFor(this.whole), 1, 20));
  }

  // Pan to some rows if none of them is in sight.
  reveal(rows) {
    const shown = rows.filter((row) => this.has(row));
    if (shown.length && !shown.some((row) => this.inSight(...this.place(row)))) {
      this.look(this.bounds(shown, 0.4).centre, this.state.view.zoom);
    }
  }

  // Finding rows

  nearest(left, top, reach) {
    const { xs, ys } = this, [x, y] = this.fromScreen(left, top);
    let best = -1, least = (reach / this.scale) ** 2;
    for (let row = 0; row < xs.length; row++) {
      const squared = (xs[row] - x) ** 2 + (ys[row] - y) ** 2;
      if (squared < least) [best, least] = [row, squared];
    }
    return best;
  }

  // The rows inside the lasso: those to whose right lies an odd number of its edges.
  lassoed() {
    const { xs, ys, lasso } = this, crossings = new Uint8Array(xs.length);
    lasso.forEach(([x0, y0], at) => {
      const [x1, y1] = lasso.at(at - 1), slope = (x1 - x0) / (y1 - y0);
      for (let row = 0; row < xs.length; row++) {
        if (y0 > ys[row] !== y1 > ys[row] && xs[row] < x0 + slope * (ys[row] - y0)) crossings[row] ^= 1;
      }
    });
    return rowsWhere(xs.length, (row) => crossings[row]);
  }

  // Drawing

  // The rows that stand out, or null for all.
  litRows() {
    const { outline, state } = this, { tree, labelling, other } = outline;
    if (outline.found ?? state.picked) return outline.found ?? state.picked;
    if (state.traced !== null) return this.rows.filter((row) => labelling.codes[row] === state.traced);
    if (state.selected === tree.root) return null;
    const rows = tree.leaves(tree.isLeaf(state.selected) ? outline.branch(state.selected) : state.selected);
    return other ? Int32Array.from([...rows, ...tree.leaves(other.node)]) : rows;
  }

  // Work out each row's pixel, and list the rows in the order of painting: the lit ones last.
  recolor(colorsChanged) {
    const { coloring, xs, ys } = this, lit = this.litRows();
    if (colorsChanged) {
      const known = new Map();
      this.pixels = new Int32Array(xs.length).map((_, row) => {
        const color = coloring.ofRow(row);
        return known.get(color) ?? known.set(color, pixelOf(color)).get(color);
      });
      const strengths = coloring.values?.map((value) => coloring.strength(value) + 1 || 0);
      this.stack = strengths ? this.rows.toSorted((a, b) => strengths[a] - strengths[b]) : this.rows;
    } else if (lit === this.lit) return this.redraw();
    const { stack, pixels } = this, isLit = new Uint8Array(xs.length).fill(!lit);
    lit?.forEach((row) => (isLit[row] = 1));
    Object.assign(this, { lit, isLit });
    // A marker's values matter outside the selection too.
    const fading = Math.round(256 * (coloring.values ? 0.55 : UNLIT));
    this.layers = [0, 1].map((wanted) => {
      const dots = new Int32Array(3 * stack.length); // x, y and pixel, in the order of reading
      let end = 0;
      for (let at = 0; at < stack.length; at++) {
        const row = stack[at];
        if (isLit[row] !== wanted) continue;
        dots[end++] = xs[row];
        dots[end++] = ys[row];
        dots[end++] = mixPixels(pixels[row], 0xffffff, wanted ? 0 : fading);
      }
      const areFew = wanted && end / 3 < stack.length / 50; // and must not get lost
      return { dots: dots.subarray(0, end), growth: areFew ? 1.4 : 1 };
    });
    this.redraw();
  }

  resize() {
    const canvas = byId("points"), { clientWidth: width, clientHeight: height } = byId("map");
    Object.assign(this, { width, height, ratio: Math.min(2, devicePixelRatio) });
    [canvas.width, canvas.height] = [width, height].map((length) => Math.max(1, Math.round(length * this.ratio)));
    this.image = new ImageData(canvas.width, canvas.height);
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => this.draw());
  }

  draw() {
    this.frame = null;
    const screen = new Int32Array(this.image.data.buffer).fill(-1);
    const spacing = Math.sqrt((this.width * this.height * this.state.view.zoom) / this.rows.length);
    for (const layer of this.layers) this.paint(screen, layer, clamp(0.62 * spacing ** 0.52, 1, 4.5) * layer.growth);
    byId("points").getContext("2d").putImageData(this.image, 0, 0);
    this.names.draw();
    this.drawMarks();
  }

  paint(screen, { dots }, radius) {
    const { width, height } = this.image, { isMoving } = this;
    const scale = this.scale * this.ratio, reach = Math.ceil(radius * this.ratio), parts = []; // of one dot
    for (let down = -reach; down <= reach; down++) {
      for (let right = -reach; right <= reach; right++) {
        const cover = clamp(radius * this.ratio + 0.4 - Math.hypot(right, down), 0, 1);
        if (cover > (isMoving ? 0.5 : 0.1)) parts.push([down * width + right, Math.round(220 * cover)]);
      }
    }
    const [offsets, weights] = [0, 1].map((which) => Int32Array.from(parts, (part) => part[which]));
    const [left, top] = this.toScreen(0, 0).map((length) => length * this.ratio + 0.5);
    for (let at = 0; at < dots.length; at += 3) {
      const x = left + dots[at] * scale, y = top - dots[at + 1] * scale;
      if (x < reach || y < reach || x >= width - reach || y >= height - reach) continue;
      const centre = (y | 0) * width + (x | 0), pixel = dots[at + 2];
      for (let part = 0; part < offsets.length; part++) {
        const place = centre + offsets[part];
        screen[place] = isMoving ? pixel : mixPixels(screen[place], pixel, weights[part]);
      }
    }
  }

  drawMarks() {
    const { state } = this, rings = [state.row ?? (state.picked ? -1 : state.selected), this.hovered];
    update("marks", [
      svg("polygon", { points: this.lasso.map((corner) => this.toScreen(...corner)).join(" ") }),
      ...rings.filter((row) => this.has(row)).map((row) => this.place(row)).map(([cx, cy]) => svg("circle", { cx, cy, r: 7 })),
    ]);
  }

  hover(row) {
    if (row === this.hovered) return;
    const tip = byId("tip");
    this.hovered = row;
    tip.hidden = row < 0;
    this.drawMarks();
    if (row < 0) return;
    const group = this.outline.groupOf(row), [left, top] = this.place(row);
    const notes = [
      group.isCut ? group.name : `${group.path} ${group.name}`,
      ...labellings.filter((column) => column.label(row)).map((column) => `${column.name}: ${column.label(row)}`),
    ];
    tip.replaceChildren(
      ...[data.names || !rowText(row) ? rowCaption(row) : "", rowText(row)].map((text) => html("div", {}, clipped(text, 300))),
      ...notes.map((text) => html("div", { class: "faint" }, clipped(text, 80))));
    const below = top + 14 + tip.offsetHeight < this.height;
    tip.style.translate = `${clamp(left + 10, 0, this.width - tip.offsetWidth - 4)}px ` +
      `${below ? top + 14 : Math.max(0, top - 14 - tip.offsetHeight)}px`;
  }
}

// Move from one pixel towards another by `weight` parts in 256. Red and blue share a multiplication.
function mixPixels(from, to, weight) {
  const redBlue = (Math.imul(from & 0xff00ff, 256 - weight) + Math.imul(to & 0xff00ff, weight)) >>> 8;
  const green = (Math.imul(from & 0xff00, 256 - weight) + Math.imul(to & 0xff00, weight)) >>> 8;
  return 0xff000000 | (redBlue & 0xff00ff) | (green & 0xff00);
}
