// The pointer and the keyboard on the map.

const CLICK_PIXELS = 5, MOUSE_REACH = 10, FINGER_REACH = 22, PAN_PIXELS = 50;

function connectMap(map, { openRow, openGroup, pick, clear }) {
  const pointers = new Map(); // those that are down, and where each was last
  let start, isDrag, isLasso;
  const placeOf = ({ clientX, clientY }) => {
    const { left, top } = byId("map").getBoundingClientRect();
    return [clientX - left, clientY - top];
  };
  const between = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
  const centre = () => [map.width / 2, map.height / 2];

  function addCorner(place) {
    map.lasso.push(map.fromScreen(...place));
    map.drawMarks();
  }

  function dropLasso() {
    map.lasso = [];
    byId("lasso").ariaPressed = false;
    map.drawMarks();
  }

  function closeLasso() {
    const rows = map.lassoed();
    dropLasso();
    if (rows.length) pick(rows);
    else notify("The lasso holds no row.");
  }

  on("map", "pointerdown", (event) => {
    if (event.button) return;
    byId("map").setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, (start = placeOf(event)));
    isDrag = pointers.size > 1;
    isLasso = !isDrag && (event.shiftKey || byId("lasso").ariaPressed === "true");
    map.lasso = isLasso ? [map.fromScreen(...start)] : [];
  });
  on("map", "pointermove", (event) => {
    const place = placeOf(event), last = pointers.get(event.pointerId);
    if (!last) {
      map.hover(map.nearest(...place, MOUSE_REACH));
      return byId("map").classList.toggle("pointing", map.hovered >= 0 || !!map.names.groupAt(...place));
    }
    isDrag ||= between(place, start) > CLICK_PIXELS;
    if (!isDrag || (isLasso && between(place, last) < 3)) return;
    map.hover(-1);
    pointers.set(event.pointerId, place);
    const still = [...pointers.values()].find((other) => other !== place);
    if (isLasso) return addCorner(place);
    map.pan((place[0] - last[0]) / pointers.size, (place[1] - last[1]) / pointers.size);
    if (still) map.zoom((between(place, still) || 1) / (between(last, still) || 1), ...place.map((at, axis) => (at + still[axis]) / 2));
  });
  on("map", "pointerup", (event) => {
    if (!pointers.delete(event.pointerId)) return;
    if (isDrag) return isLasso && closeLasso();
    map.lasso = [];
    const isFinger = event.pointerType === "touch", group = map.names.groupAt(...start);
    const row = map.nearest(...start, group ? 3 : isFinger ? FINGER_REACH : MOUSE_REACH);
    // A name wins over the rows that it covers, unless the click is on one of another group.
    if (group && (row < 0 || map.outline.tree.contains(group.node, row))) return openGroup(group, event.shiftKey);
    if (row < 0) clear();
    else if (event.shiftKey) openGroup(map.outline.groupOf(row), true);
    else openRow(row);
    map.hover(row);
  });
  on("map", "pointercancel", (event) => pointers.delete(event.pointerId) && dropLasso());
  on("map", "pointerleave", (event) => event.pointerType === "touch" || map.hover(-1));
  on("map", "blur", () => map.hover(-1));
  on("map", "dblclick", (event) => map.zoom(2, ...placeOf(event)));
  on("map", "wheel", (event) => {
    event.preventDefault();
    map.hover(-1);
    map.zoom(wheelFactor(event), ...placeOf(event));
  });

  const moving = (move) => () => {
    map.hover(-1);
    move();
    map.hover(map.nearest(...centre(), FINGER_REACH));
  };
  const panning = (right, down) => moving(() => map.pan(PAN_PIXELS * right, PAN_PIXELS * down));
  const zoomIn = moving(() => map.zoom(ZOOM_PER_LEVEL));
  onKeys("map", {
    ArrowLeft: panning(1, 0), ArrowRight: panning(-1, 0), ArrowUp: panning(0, 1), ArrowDown: panning(0, -1),
    "+": zoomIn, "=": zoomIn, "-": moving(() => map.zoom(1 / ZOOM_PER_LEVEL)), Home: moving(() => map.fit()),
    " ": () => addCorner(centre()),
    Enter: () => (map.lasso.length ? closeLasso() : openRow(map.nearest(...centre(), Infinity))),
    Escape: () => (map.lasso.length || byId("lasso").ariaPressed === "true" ? dropLasso() : clear()),
  });
  on("lasso", "click", () => (byId("lasso").ariaPressed = byId("lasso").ariaPressed !== "true"));
  on("map-in", "click", () => map.zoom(ZOOM_PER_LEVEL));
  on("map-out", "click", () => map.zoom(1 / ZOOM_PER_LEVEL));
  on("map-fit", "click", () => map.fit());
  new ResizeObserver(() => {
    map.resize();
    map.draw();
  }).observe(byId("map"));
}

// A pinch on a touchpad comes as small turns of the wheel with Ctrl.
function wheelFactor({ deltaY, deltaMode, ctrlKey }) {
  return Math.exp(clamp(-deltaY * (deltaMode ? 0.06 : ctrlKey ? 0.01 : 0.002), -0.7, 0.7));
}
