"""Find, describe and name the groups in a saved tree."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator

from .. import Dendrogram, Taxonomy, load, save
from .._taxonomy.contents import label_rows
from .._taxonomy.describing import list_markers
from .._taxonomy.sources import reads_comparisons
from . import _reading
from ._options import LABELS_HELP, Parser, add_result, as_count, as_path
from ._output import Output, write_stdout
from ._writers import check_matplotlib, format_csv, format_groups, write_csv, write_picture

_RESULT_FILES = (
    "groups.csv",
    "markers.csv",
    "levels.csv",
    "taxonomy.nwk",
    "taxonomy.html",
    "taxonomy.png",
    "taxonomy.skhier",
)


def add_options(parser: Parser) -> None:
    """Add the options of ``skhier taxonomy``."""
    add_result(parser)
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="the files that fit read, with the same options")
    add("-o", "--out", type=as_path, help="folder (default: that of the model)")
    add("--depth", type=as_count, default="auto", help="the number of levels (default: auto)")
    add("--min-size", type=as_count, default="auto", help="rows in a group (default: auto)")
    add("--min-evidence", type=float, default=15.0, help="lower splits more (default: 15)")
    add(
        "--rename",
        nargs=2,
        action="append",
        default=[],
        metavar=("PATH", "NAME"),
        help="give a group a name of your own; may be repeated",
    )
    add("--labels", help=f"{LABELS_HELP}, or a column; shown in taxonomy.html")
    add("--no-picture", action="store_true", help="write no taxonomy.png, which needs matplotlib")
    _reading.add_file_options(parser)
    _reading.add_view_options(parser)
    _reading.add_comparison_options(parser)


def run(arguments: Namespace) -> None:
    """Read the model and its input again, and write the groups."""
    if not arguments.no_picture:
        check_matplotlib("give --no-picture")
    file = _reading.find_model(arguments.result)
    output = Output(arguments.out or file.parent, _RESULT_FILES, arguments)
    model = load(file)
    if isinstance(model, Dendrogram | Taxonomy):
        raise ValueError(f"{file} holds a {type(model).__name__}; name what skhier fit wrote.")
    X, fit_params, target = _read_input(model, arguments)

    settings = {name: getattr(arguments, name) for name in ("depth", "min_size", "min_evidence")}
    taxonomy = Taxonomy(FrozenEstimator(model), **settings).fit(X, **fit_params)
    groups = taxonomy.rename(dict(arguments.rename)).groups_
    with output.drafts() as folder:
        save(taxonomy, folder / "taxonomy.skhier")
        _write_tables(taxonomy, folder)
        taxonomy.to_newick(folder / "taxonomy.nwk")
        title = ", ".join(Path(path).name for path in arguments.files)
        taxonomy.to_html(folder / "taxonomy.html", labels=target, title=title)
        if not arguments.no_picture and len(list_markers(groups[groups["level"] == 1])):
            write_picture("heatmap", folder / "taxonomy.png", taxonomy, X)
    lines = (
        f"{'  ' * group.path.count('.')}{group.path}  {' '.join(group.name.split())}  "
        f"({group.size:,} rows, support {group.support:.2f})\n"
        for group in groups.itertuples()
    )
    write_stdout("".join(lines))


def _read_input(model: Any, arguments: Namespace) -> tuple[Any, dict[str, Any], np.ndarray | None]:
    """Return what the model was fitted on, the arguments of that fit, and the ``--labels``."""
    if not reads_comparisons(model):
        views, columns = _reading.read_views(arguments.files, arguments)
        return views, {}, columns.get("labels")
    if len(arguments.files) > 1:
        raise ValueError(f"This {type(model).__name__} was fitted on one table of comparisons.")
    rows, names = loaded = _reading.read_comparisons(arguments.files[0], arguments)
    target = _reading.read_labels_option(
        arguments.labels, model.object_names_ or model.n_leaves_, arguments.encoding
    )
    return np.array(names)[rows] if model.object_names_ else rows, {"raters": loaded.raters}, target


def _write_tables(taxonomy: Taxonomy, folder: Path) -> None:
    groups = taxonomy.groups_
    table = groups[["path", "name", "level", "size", "support"]].to_dict("list")
    table["typical_rows"] = ["; ".join(map(str, rows)) for rows in groups["typical_rows"]]
    write_csv(format_csv(table), folder / "groups.csv")
    write_csv(format_csv(list_markers(groups).to_dict("list")), folder / "markers.csv")
    write_csv(format_groups(taxonomy.dendrogram_, label_rows(taxonomy)), folder / "levels.csv")
