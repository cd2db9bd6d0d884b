"""A slow and obvious taxonomy of nested lists and sets, by the rules of docs/curation.md."""

from dataclasses import dataclass, field


@dataclass
class Node:
    id: int | None
    name: str | None = None
    own: set = field(default_factory=set)
    children: list = field(default_factory=list)

    def walk(self, path=""):
        yield path, self
        for number, child in enumerate(self.children, 1):
            yield from child.walk(f"{path}.{number}".lstrip("."))

    @property
    def rows(self):
        return set().union(*(node.own for _, node in self.walk()))


def rows_by_path(taxonomy):
    """Each group's rows, read from the public attributes alone."""
    table = taxonomy.groups_
    finest = table["path"][~table["path"].isin(table["path"].str.rpartition(".")[0])].to_numpy()
    paths = finest[taxonomy.labels_]
    return {
        path: {row for row, own in enumerate(paths) if f"{own}.".startswith(f"{path}.")}
        for path in table["path"]
    }


class Naive:
    def __init__(self, taxonomy):
        nodes, rows = {"": Node(None)}, rows_by_path(taxonomy)
        for group in taxonomy.groups_.itertuples():
            parent = nodes[group.path.rpartition(".")[0]]
            parent.children.append(
                nodes.setdefault(group.path, Node(group.id, own=rows[group.path]))
            )
            parent.own = set()
        self.root, self.next_id = nodes[""], taxonomy.groups_["id"].max() + 1

    def listing(self):
        return [(path, node.id, node.rows) for path, node in self.root.walk() if path]

    def node(self, id):
        return next(node for _, node in self.root.walk() if node.id == id)

    def parent(self, child):
        return next(n for _, n in self.root.walk() if any(c is child for c in n.children))

    def detach(self, node):
        parent = self.parent(node)
        parent.children = [child for child in parent.children if child is not node]

    def take(self, rows):
        for _, node in self.root.walk():
            node.own = node.own - rows

    def add(self, parent, rows, name=None):
        self.take(rows)
        parent.children.append(Node(self.next_id, name, rows))
        self.next_id += 1

    def prune(self):
        for _, node in self.root.walk():
            node.children = [child for child in node.children if child.rows]

    def merge(self, ids, name):
        nodes = [self.node(id) for id in ids]
        keeper = ([node for node in nodes if node.children] + nodes)[0]
        keeper.name = name or keeper.name
        for node in nodes:
            if node is keeper:
                continue
            self.detach(node)
            if keeper.children and not node.children:
                keeper.children.append(node)
            else:
                keeper.children += node.children
                keeper.own = keeper.own | node.own
                keeper.name = keeper.name or node.name
        self.prune()
        parent = self.parent(keeper)
        if not keeper.name and parent is not self.root and len(parent.children) == 1:
            parent.children, parent.own = keeper.children, keeper.own

    def open(self, id):
        node = self.node(id)
        if not node.children:
            self.add(node, node.own)
        return node

    def move(self, id, to):
        parent, node = self.open(to), self.node(id)
        self.detach(node)
        parent.children.append(node)
        self.prune()

    def assign(self, rows, to):
        self.take(rows)
        self.node(to).own |= rows
        self.prune()

    def create(self, rows, to, name):
        self.add(self.open(to), rows, name)
        self.prune()

    def split(self, id, parts):
        for part in parts:
            self.add(self.node(id), part)
        self.prune()
