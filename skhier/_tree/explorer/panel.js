// The details of the selected branch, and the CSV files.

const MOST_LABELS = 10, MOST_MEMBERS = 12;

function describeSelection(tree) {
  const node = tree.selected, isLeaf = tree.isLeaf(node), isRoot = node === tree.root;
  const facts = isLeaf ? [`row ${node}`] : [`node ${node}`, `height ${rounded(tree.height(node))}`];
  if (!tree.isAboveCut(node)) facts.push(`group ${tree.group(node)}`);
  byId("branch-name").textContent = isLeaf
    ? tree.name(node)
    : `${isRoot ? "Whole tree" : "Branch"}: ${counted(tree.size[node], "leaf", "leaves")}`;
  byId("branch-facts").textContent = facts.join(" · ");
  byId("fold").textContent = tree.isOpen(node) ? "Fold" : "Unfold";
  byId("fold").disabled = isLeaf;
  byId("parent").disabled = isRoot;
  showSection("mix", tree.data.labels ? labelBars(tree, node) : []);
  showSection("support", tree.data.support && !isLeaf && !isRoot ? supportBars(tree, node) : []);
  showSection("members", isLeaf ? [] : memberItems(tree, node));
}

function showSection(id, content) {
  byId(id).hidden = content.length === 0;
  byId(id).querySelector(".bars, ul").replaceChildren(...content);
}

function bar(name, from, width, color, value) {
  const style = `margin-left:${100 * from}%;width:${100 * width}%;background:${color}`;
  return [
    html("span", { class: "name", title: name }, name),
    html("div", { class: "track" }, html("div", { style })),
    html("span", { class: "value" }, value),
  ];
}

function labelBars(tree, node) {
  const mix = tree.mix(node), rest = mix.slice(MOST_LABELS);
  const parts = mix.slice(0, MOST_LABELS)
    .map(([code, count]) => [tree.data.classes[code], tree.data.colors[code], count]);
  if (rest.length) {
    const total = rest.reduce((sum, [, count]) => sum + count, 0);
    parts.push([counted(rest.length, "other", "others"), "#8793a0", total]);
  }
  return parts.flatMap(([name, color, count]) =>
    bar(name, 0, count / tree.size[node], color, count.toLocaleString("en")));
}

function supportBars(tree, node) {
  const { views, support } = tree.data;
  return views.flatMap((name, view) => {
    const value = support[(node - tree.n) * views.length + view];
    const from = (1 + Math.min(value, 0)) / 2;
    return bar(name, from, Math.abs(value) / 2, "#3e4c59", value.toFixed(2));
  });
}

function memberItems(tree, node) {
  const shown = tree.leaves(node).subarray(0, MOST_MEMBERS), more = tree.size[node] - shown.length;
  const items = Array.from(shown, (leaf) => html("li", {}, tree.name(leaf)));
  if (more) items.push(html("li", { class: "faint" }, `and ${more.toLocaleString("en")} more`));
  return items;
}

// A leading apostrophe keeps a spreadsheet from running the text as a formula.
function csvText(text) {
  const isFormula = /^'*[=+\-@\t\r]/.test(text) && !/^-\d+(\.\d+)?$/.test(text);
  return `"${isFormula ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

function downloadMembers(tree, node, fileName) {
  const { labels } = tree.data;
  const lines = [labels ? "row,name,group,label" : "row,name,group"];
  for (const leaf of tree.leaves(node).slice().sort()) {
    const cells = [leaf, csvText(tree.name(leaf)), tree.group(leaf)];
    if (labels) cells.push(csvText(tree.label(leaf)));
    lines.push(cells.join(","));
  }
  // Excel takes a file for UTF-8 only if it starts with the byte order mark.
  const file = new Blob(["\ufeff", lines.join("\r\n"), "\r\n"], { type: "text/csv" });
  const href = URL.createObjectURL(file);
  html("a", { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}
