// Rows with their groups and labels, as a CSV file.

// A leading apostrophe keeps a spreadsheet from running the text as a formula.
function csvText(text) {
  const isFormula = /^'*[=+\-@\t\r]/.test(text) && !/^-\d+(\.\d+)?$/.test(text);
  return `"${isFormula ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

function downloadRows(outline, rows, fileName) {
  const columns = new Map([["name", rowName], ["group", (row) => outline.groupOf(row).path]]);
  if (outline.state.level !== CUT) columns.set("group_name", (row) => outline.groupOf(row).name);
  for (const labelling of labellings) {
    let { name } = labelling;
    while (name === "row" || columns.has(name)) name = `label_${name}`;
    columns.set(name, (row) => labelling.label(row));
  }
  const lines = [["row", ...columns.keys()].map(csvText).join(",")];
  for (const row of rows.toSorted()) {
    lines.push([row, ...Array.from(columns.values(), (cell) => csvText(cell(row)))].join(","));
  }
  // Excel takes a file for UTF-8 only if it starts with the byte order mark.
  download(fileName, "text/csv", "\ufeff", lines.join("\r\n"), "\r\n");
}
