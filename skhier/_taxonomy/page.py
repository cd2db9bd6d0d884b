"""A taxonomy in the form that the explorer draws."""

from typing import Any

from .._explorer.page import NamedGroup, write_page
from .contents import Contents


def write_explorer(contents: Contents, path: Any, *, coordinates: Any, **shown: Any) -> str:
    """Return the page, and write it to ``path`` if one is given."""
    rows = {name: row for row, name in enumerate(contents.tree.names or ())}
    named = []
    for group in contents.table.itertuples():
        markers = [(view, *marker) for view, found in group.markers.items() for marker in found]
        markers.sort(key=lambda marker: -abs(marker[2]))
        typical = [rows.get(row, row) for row in group.typical_rows]
        named.append(
            NamedGroup(group.node, group.path, group.name, group.support, markers, typical)
        )
    shown |= {"groups": named, "batch": contents.batch}
    return write_page(contents.tree, path, n_clusters=len(contents.groups.finest), **shown)
