"""Read files, build the tree and write the results."""

import warnings
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from .. import Dendrogram, save
from ..comparisons import from_responses
from . import _reading
from ._methods import COMPARISON_METHODS, add_method_options, configure
from ._options import LABELS_HELP, Parser, as_count, as_path
from ._output import Output, write_stdout
from ._reading import MODEL_FILE
from ._report import doubt_features, format_scores, say, silent_on_failure
from ._writers import (
    check_matplotlib,
    format_csv,
    format_groups,
    format_linkage,
    write_csv,
    write_picture,
)

_RESULT_FILES = (
    "labels.csv",
    "linkage.csv",
    "tree.nwk",
    "tree.html",
    "tree.png",
    "rater_weights.csv",
    MODEL_FILE,
)


def add_options(parser: Parser) -> None:
    """Add the options of ``skhier fit``."""
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="one per view, one with all, or comparisons")
    add("-o", "--out", type=as_path, default=Path("result"), help="folder (default: result)")
    add(
        "-k",
        "--clusters",
        "--n-clusters",
        type=as_count,
        default="auto",
        help="groups in labels.csv (default: auto)",
    )
    add("--labels", help=f"{LABELS_HELP}, or a column, which then is no feature")
    add("--known", help="labels of some rows, for cmhhc to learn from, in the forms of --labels")
    add("--comparisons", metavar="FILE", help="judgments about the rows, for cmhhc to learn from")
    add("--no-picture", action="store_true", help="write no tree.png, which needs matplotlib")
    add_method_options(parser)
    _reading.add_file_options(parser)
    _reading.add_view_options(parser)
    _reading.add_comparison_options(parser)


def run(arguments: Namespace) -> None:
    """Check everything that can be checked, then read, train and write."""
    compares = arguments.method in COMPARISON_METHODS
    _check_options(arguments, compares)
    model = configure(arguments).set_params(n_clusters=arguments.clusters)
    if not arguments.no_picture:
        check_matplotlib("give --no-picture")
    output = Output(arguments.out, _RESULT_FILES, arguments)

    target = (_fit_comparisons if compares else _fit_views)(model, arguments)
    tree, groups = model.dendrogram_, {"group": model.labels_}
    colours = {"labels": target, "n_clusters": model.n_clusters_}
    with output.drafts(precious=MODEL_FILE) as folder:
        save(model, folder / MODEL_FILE)
        write_csv(format_groups(tree, groups), folder / "labels.csv")
        write_csv(format_linkage(tree), folder / "linkage.csv")
        if arguments.raters:
            weights = {"rater": model.rater_weights_, "weight": model.rater_weights_.values()}
            write_csv(format_csv(weights), folder / "rater_weights.csv")
        tree.to_newick(folder / "tree.nwk")
        title = ", ".join(Path(path).name for path in arguments.files)
        tree.to_html(folder / "tree.html", title=title, **colours)
        if not arguments.no_picture:
            write_picture("dendrogram", folder / "tree.png", model, **colours)
    best = ", ".join(map(str, tree.rank_cuts()))
    say(f"labels.csv has {model.n_clusters_} groups. The most distinct cuts have {best}.")
    if target is not None:
        write_stdout(format_scores(tree, target, groups))


def _check_options(arguments: Namespace, compares: bool) -> None:
    """Refuse an option that the method would ignore."""
    partners: dict[str, str] = {}
    if arguments.method != "cmhhc":
        partners |= dict.fromkeys(["known", "comparisons", "batch"], "--method cmhhc")
    if compares:
        partners = dict.fromkeys(_reading.VIEW_OPTIONS, "--method cmhhc, hyphc or mhc") | partners
    else:
        partners["raters"] = "--method 4k-al or 4-al"
    if not (compares or arguments.comparisons):
        others = "--method 4k-al or 4-al, or with --comparisons"
        partners = dict.fromkeys(_reading.COMPARISON_OPTIONS, others) | partners
    for name, partner in partners.items():
        if getattr(arguments, name) not in (None, []):
            raise ValueError(f"--{name.replace('_', '-')} goes with {partner}.")


def _fit_views(model: Any, arguments: Namespace) -> np.ndarray | None:
    hints = {}
    with silent_on_failure():
        views, columns = _reading.read_views(arguments.files, arguments)
        doubt_features(views)
        if arguments.known:
            hints["known"] = columns["known labels"]
        if arguments.comparisons:
            hints["comparisons"] = _reading.read_judgments(arguments.comparisons, views, arguments)
        _announce(model, len(views))
    model.fit(views, **hints)
    if arguments.known and "labels" in columns:
        say("The scores include the rows whose label was known, so they flatter the tree.")
    return columns.get("labels")


def _fit_comparisons(model: Any, arguments: Namespace) -> np.ndarray | None:
    if len(arguments.files) > 1:
        raise ValueError(f"--method {arguments.method} reads one table of comparisons.")
    with silent_on_failure():
        rows, names = loaded = _reading.read_comparisons(arguments.files[0], arguments)
        if model.n_objects not in (None, len(names)):
            raise ValueError(f"--n-objects is {model.n_objects}, but the file has {len(names)}.")
        target = _reading.read_labels_option(arguments.labels, names, arguments.encoding)
        _announce(model, len(names))
    # Only the rows as they were shown reveal a rater who always presses the same button.
    responses = None if loaded.raters is None else loaded.responses
    rows = rows if responses is None else from_responses(rows, responses)
    with warnings.catch_warnings():
        # The reader has said the same, with the file's own numbers.
        warnings.filterwarnings("ignore", ".*appear in no comparison")
        model.set_params(n_objects=len(names)).fit(rows, responses=responses, raters=loaded.raters)
    # Fitting on the names themselves would sort 10 before 2 and lose uncompared objects.
    model.dendrogram_ = Dendrogram(model.children_, model.dendrogram_.heights, names)
    model.object_names_ = names
    return target


def _announce(model: Any, n_rows: int) -> None:
    if n_rows < 2:
        raise ValueError(f"A tree needs at least 2 rows, but the input has {n_rows}.")
    if model.n_clusters != "auto" and model.n_clusters > n_rows:
        raise ValueError(f"--clusters is {model.n_clusters}, but there are {n_rows} objects.")
    say(f"Fitting {' '.join(repr(model).split())}")
