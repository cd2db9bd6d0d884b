"""A taxonomy as files and as a report, for every command that makes or changes one."""

import os
from argparse import Namespace
from pathlib import Path
from typing import Any

import pandas as pd

from .. import Taxonomy, save
from .._files import open_text
from .._taxonomy.contents import label_rows
from .._taxonomy.describing import list_markers
from ..io import load_views
from ..io._paths import CELLS, check_file, suffix
from ._options import LABELS_HELP, Parser
from ._output import Output, write_stdout
from ._reading import Inputs, read_labels_option
from ._saved import ENCODER_FILE, TAXONOMY_FILE
from ._writers import check_matplotlib, format_csv, format_groups, write_csv, write_picture

_RATINGS = ["support", "separation", "stability"]


def add_group_options(parser: Parser) -> None:
    """Add the options of ``write_groups``."""
    add = parser.add_argument
    add(
        "--rename",
        nargs=2,
        action="append",
        default=[],
        metavar=("PATH", "NAME"),
        help="give a group a name of your own; may be repeated",
    )
    add("--labels", help=f"{LABELS_HELP}; shown in taxonomy.html")
    add("--coordinates", metavar="FILE|KEY", help="the map: two columns, or an entry of obsm")
    add("--no-map", dest="coordinates", action="store_const", const=False, help="draw no map")
    add("--no-picture", action="store_true", help="write no taxonomy.png, which needs matplotlib")


def check_group_options(arguments: Namespace) -> None:
    """Raise before any work if a picture or the map's file cannot be had."""
    if not arguments.no_picture:
        check_matplotlib("give --no-picture")
    arguments.points = load_coordinates(arguments)


def text_role(arguments: Namespace) -> dict[str, str]:
    """``--texts`` as a column to read with the rows, unless it is a file of lines."""
    if arguments.texts and suffix(Path(arguments.texts)) == ".txt":
        check_file(arguments.texts)
        return {}
    return {"texts": arguments.texts} if arguments.texts else {}


def read_texts(rows: Inputs, arguments: Namespace) -> list[str] | None:
    """Each row's text, if ``--texts`` was given."""
    if not arguments.texts or text_role(arguments):
        return list(map(str, rows.columns["texts"])) if "texts" in rows.columns else None
    with open_text(check_file(arguments.texts), arguments.encoding) as file:
        lines = [line.strip() for line in file]
    return lines if any(lines[len(rows.X) :]) else lines[: len(rows.X)]


def write_groups(
    taxonomy: Taxonomy, folder: Path, output: Output, arguments: Namespace, rows: Inputs
) -> None:
    """Rename what was asked for, and write every file of the taxonomy into the folder."""
    groups = (taxonomy.rename(dict(arguments.rename)) if arguments.rename else taxonomy).groups_
    tree, markers = taxonomy.dendrogram_, list_markers(groups)
    save(taxonomy, folder / TAXONOMY_FILE)
    if rows.encoder is not None and ENCODER_FILE in output.names:
        save(rows.encoder, folder / ENCODER_FILE)
    table = groups[["path", "name", "level", "size", *_RATINGS]].to_dict("list")
    table["typical_rows"] = ["; ".join(map(str, names)) for names in groups["typical_rows"]]
    if any(any(texts or ()) for texts in groups["typical_texts"]):
        table["typical_texts"] = [
            " | ".join(filter(None, t or ())) for t in groups["typical_texts"]
        ]
    write_csv(format_csv(table | {"id": groups["id"]}), folder / "groups.csv")
    write_csv(format_csv(markers.to_dict("list")), folder / "markers.csv")
    write_csv(format_groups(tree, label_rows(taxonomy)), folder / "levels.csv")
    taxonomy.to_newick(folder / "taxonomy.nwk")
    if (labels := rows.columns.get("labels")) is None:
        labels = read_labels_option(arguments.labels, tree.names or tree.n_leaves)
    title = ", ".join(Path(path).name for path in getattr(arguments, "files", ())) or "Taxonomy"
    taxonomy.to_html(
        folder / "taxonomy.html", labels=labels, coordinates=arguments.points, title=title
    )
    if not arguments.no_picture and len(list_markers(groups[groups["level"] == 1])):
        write_picture("heatmap", folder / "taxonomy.png", taxonomy)


def report_groups(taxonomy: Taxonomy) -> None:
    """Print a line for each group."""
    lines = []
    for group in taxonomy.groups_.to_dict("records"):
        ratings = (f", {name} {group[name]:.2f}" for name in _RATINGS if pd.notna(group[name]))
        lines.append(
            f"{'  ' * group['path'].count('.')}{group['path']}  {' '.join(group['name'].split())}  "
            f"({group['size']:,} rows{''.join(ratings)})\n"
        )
    write_stdout("".join(lines))


def load_coordinates(arguments: Namespace) -> Any:
    """The points that ``--coordinates`` names, under the rows' names if they have any."""
    if not (given := arguments.coordinates):
        return given
    if os.path.isfile(os.path.expanduser(given)):
        views, _, names = load_views(given, labels=False)
    elif cells := [f for f in getattr(arguments, "files", ()) if suffix(Path(f)) in CELLS]:
        views, _, names = load_views(cells[0], labels=False, select=given)
    else:
        raise FileNotFoundError(f"--coordinates: there is no file {given}, and no .h5ad file.")
    if views.shape[1] not in (2, 3):
        raise ValueError(f"--coordinates needs two columns, but {given} has {views.shape[1]}.")
    return views.arrays[0][:, :2] if names is None else pd.DataFrame(views.arrays[0][:, :2], names)
