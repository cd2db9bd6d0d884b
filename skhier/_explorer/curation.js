// The reader's edits: making them, undoing them, keeping them over a reload, and saving them.

class Curation {
  constructor(fitted) {
    this.fitted = fitted;
    this.key = `skhier ${data.editsKey}`;
    this.load();
  }

  get edits() { return this.log.map(({ edit }) => edit); }
  get isSaved() { return JSON.stringify(this.edits) === this.saved; }

  load() {
    Object.assign(this, { log: [], undone: [], saved: "[]" }); // each entry: an edit, and the edit in words
    try {
      Object.assign(this, JSON.parse(localStorage.getItem(this.key)));
    } catch {} // a notebook's frame may not use the storage
    this.replay();
  }

  keep() {
    const { log, undone, saved } = this;
    try {
      localStorage.setItem(this.key, JSON.stringify({ log, undone, saved }));
      this.isAtRisk = false;
    } catch {
      this.isAtRisk = !this.isSaved;
    }
  }

  replay() { this.groups = new Groups(this.fitted, data.groups, this.edits); }

  // Groups that the edits make have negative ids: two for each edit.
  get newIds() { return { id: -2 * this.log.length - 1, rest: -2 * this.log.length - 2 }; }

  change(log, undone) {
    Object.assign(this, { log, undone });
    this.replay();
    this.keep();
  }

  add(edit, words) { this.change([...this.log, { edit, words }], []); }
  undo() { this.change(this.log.slice(0, -1), [...this.undone, this.log.at(-1)]); }
  redo() { this.change([...this.log, this.undone.at(-1)], this.undone.slice(0, -1)); }

  save() {
    const names = Object.fromEntries(this.groups.all.map(({ id, name }) => [id, name]));
    download("edits.json", "application/json", JSON.stringify({ ...data.editsHeader, edits: this.edits, names }), "\n");
    this.saved = JSON.stringify(this.edits);
    this.keep();
  }
}

// Ask for one of some groups, for a name, or for both. `done` returns what is wrong, if anything.
function ask({ question, verb, choices, chosen, nameFor, done }) {
  const choice = () => choices?.[byId("choice").value];
  let isTyped = false;
  const suggest = () => isTyped || (byId("name").value = nameFor?.(choice()) ?? "");
  const list = () => {
    const wanted = byId("filter").value.trim().toLowerCase(), before = choice() ?? chosen;
    const options = (choices ?? []).map((group, value) =>
      html("option", { value }, group.id === null ? "The top level" : `${"\u2003".repeat(group.path.split(".").length - 1)}${group.path}\u2002${group.name}`));
    const rank = ({ value }) => [choices[value].path, choices[value].name?.toLowerCase()].includes(wanted);
    const matches = options.filter(({ text }) => text.toLowerCase().includes(wanted));
    byId("choice").replaceChildren(...matches);
    const best = (wanted && matches.find(rank)) || matches.find(({ value }) => choices[value] === before) || matches[0];
    if (best) best.selected = true;
    suggest();
  };
  const step = (by) => () => {
    byId("choice").selectedIndex = clamp(byId("choice").selectedIndex + by, 0, byId("choice").length - 1);
    suggest();
  };
  const confirm = () => {
    const problem = choices && !choice() ? "Choose a group." : done(choice(), byId("name").value.trim());
    byId("problem").textContent = problem ?? "";
  };
  dialogActions = { list, suggest, confirm, step, type: () => (isTyped = true) };

  byId("question").textContent = question;
  byId("confirm").textContent = verb;
  byId("choosing").hidden = !choices;
  byId("naming").hidden = !nameFor;
  byId("filter").value = byId("problem").textContent = "";
  byId("choice").replaceChildren();
  byId("dialog").showModal();
  list();
  byId(choices && !(chosen && nameFor) ? "filter" : "name").select();
  byId(choices && !(chosen && nameFor) ? "filter" : "name").focus();
}

let dialogActions;
on("filter", "input", () => dialogActions.list());
on("choice", "change", () => dialogActions.suggest());
on("name", "input", () => dialogActions.type());
on("confirm", "click", () => dialogActions.confirm());
on("choice", "dblclick", () => dialogActions.confirm());
on("cancel", "click", () => byId("dialog").close());
onKeys("filter", { ArrowDown: () => dialogActions.step(1)(), ArrowUp: () => dialogActions.step(-1)() });
for (const id of ["filter", "choice", "name"]) onKeys(id, { Enter: () => dialogActions.confirm() });

// Connect the buttons that edit. `show` is called after each change, with the group to select.
function connectCuration(curation, outline, show, compareWith) {
  const quoted = (group) => (group.id === null ? "the top level" : `“${group.name}”`);
  const apart = (group) => curation.groups.all.filter((other) =>
    !curation.groups.holds(other, group) && !curation.groups.holds(group, other));
  const sibling = (group) => group.parent.children.find((other) => other !== group);
  const report = (words) => notify(curation.isAtRisk ? `${words} This browser cannot keep edits here: save them before you leave.` : words);

  function commit(edit, words, id) {
    byId("dialog").close();
    curation.add(edit, words);
    show(id);
    report(words);
  }

  // What is wrong with a name. The groups that the edit renames or removes leave theirs free.
  function refuse(name, ...freed) {
    if (freed.some((group) => group.name === name)) return;
    const owner = curation.groups.all.find((group) => group.name === name);
    return !name ? "A group needs a name." : owner && `Group ${owner.path} already has that name.`;
  }

  const actions = {
    rename: (group) => ({
      question: `Rename ${quoted(group)}`, verb: "Rename", nameFor: () => group.name,
      done: (_, name) => refuse(name, group) ??
        commit({ action: "rename", group: group.id, name }, `Renamed ${quoted(group)} to “${name}”.`, group.id),
    }),
    merge: (group) => ({
      question: `Merge ${quoted(group)} with`, verb: "Merge", choices: apart(group), chosen: outline.other,
      nameFor: (other) => curation.groups.keeper([group, other ?? group]).name,
      done(other, name) {
        const keeper = curation.groups.keeper([group, other]);
        const freed = [group, other].filter((part) => part.children.length || !keeper.children.length);
        return refuse(name, ...freed) ?? commit({ action: "merge", groups: [group.id, other.id], name },
          `Merged ${quoted(group)} and ${quoted(other)} into “${name}”.`, keeper.id);
      },
    }),
    move: (group) => ({
      question: `Move ${quoted(group)} under`, verb: "Move",
      choices: [curation.groups.top, ...curation.groups.all].filter((to) => to !== group.parent && !curation.groups.holds(group, to)),
      done: (to) => commit({ action: "move", group: group.id, to: to.id, rest: curation.newIds.rest },
        `Moved ${quoted(group)} under ${quoted(to)}.`, group.id),
    }),
    compare: (group) => ({
      question: `Compare ${quoted(group)} with`, verb: "Compare", choices: apart(group), chosen: outline.other ?? sibling(group),
      done(other) {
        byId("dialog").close();
        compareWith(other);
      },
    }),
    assign: (_, rows) => ({
      question: `Add ${counted(rows.length, "row")} to`, verb: "Add", choices: curation.groups.finest, chosen: commonest(rows),
      done: (to) => commit({ action: "assign", rows, to: to.id }, `Added ${counted(rows.length, "row")} to ${quoted(to)}.`, to.id),
    }),
    create: (_, rows) => ({
      question: `Make a group of ${counted(rows.length, "row")} under`, verb: "Make the group",
      choices: [curation.groups.top, ...curation.groups.all], chosen: commonest(rows).parent,
      nameFor: () => curation.groups.unusedName("New group"),
      done: (to, name) => refuse(name) ?? commit({ action: "create", rows, to: to.id, name, ...curation.newIds },
        `Made “${name}” of ${counted(rows.length, "row")}.`, curation.newIds.id),
    }),
  };
  const commonest = (rows) => tally(rows, (row) => curation.groups.home[row])[0][0];
  for (const id in actions) on(id, "click", () => ask(actions[id](outline.group, [...outline.selectedRows.toSorted()])));

  const stepping = (action, entries, verb) => () => {
    const entry = curation[entries].at(-1);
    if (!entry) return;
    curation[action]();
    show(outline.group?.id);
    report(`${verb}: ${entry.words}`);
  };
  const undo = stepping("undo", "log", "Undone"), redo = stepping("redo", "undone", "Redone");
  on("undo", "click", undo);
  on("redo", "click", redo);
  on("save", "click", () => {
    if (!curation.log.length) return notify("There is no edit yet. Select a group, or lasso some rows.");
    curation.save();
    show();
    notify('Saved. In Python: taxonomy.apply_edits("edits.json")');
  });
  addEventListener("keydown", (event) => {
    if (event.target.closest("input, dialog")) return;
    if (event.key === "F2" && !byId("rename").hidden) byId("rename").click();
    if ((event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "z") (event.shiftKey ? redo : undo)();
  });
  addEventListener("beforeunload", (event) => curation.isAtRisk && event.preventDefault());
  // The same page in another tab shares the edits, so that neither overwrites the other's.
  addEventListener("storage", ({ key }) => {
    if (key !== curation.key) return;
    byId("dialog").close();
    curation.load();
    show(outline.group?.id);
  });
}
