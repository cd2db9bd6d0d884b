"""``skhier fit``: from files to a folder of results."""

import sys
import warnings
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from .. import Dendrogram, save
from ..io import load_comparisons, load_labels, load_views
from ..io._messages import listing
from ..io._views import split_labels
from ._methods import COMPARISON_METHODS, configure
from ._output import Output
from ._report import describe_views, doubt_features, print_scores, say, silent_on_failure
from ._writers import check_matplotlib, format_groups, format_linkage, write_csv, write_picture

MODEL_FILE = "model.skhier"
_RESULT_FILES = ("labels.csv", "linkage.csv", "tree.nwk", "tree.html", "tree.png", MODEL_FILE)
_FILE_OPTIONS = ("header", "encoding")
_VIEW_OPTIONS = ("row_names", "drop", "transpose", "decimal")
_COMPARISON_OPTIONS = ("kind", "columns", "answers", "first_index")


def fit(arguments: Namespace) -> None:
    """Check everything that can be checked, then read, train and write."""
    compares = arguments.method in COMPARISON_METHODS
    for name in _VIEW_OPTIONS if compares else _COMPARISON_OPTIONS:
        if getattr(arguments, name) not in (None, []):
            methods = "cmhhc, hyphc or mhc" if compares else "4k-al or 4-al"
            raise ValueError(f"--{name.replace('_', '-')} goes with --method {methods}.")
    model = configure(arguments, arguments.verbose or (sys.stderr.isatty() and not arguments.quiet))
    if not arguments.no_picture:
        check_matplotlib("give --no-picture")
    label_file = split_labels(arguments.labels)[0]
    inputs = [Path(path).expanduser() for path in (*arguments.files, label_file) if path]
    output = Output(arguments.out, _RESULT_FILES, arguments.overwrite, inputs)
    output.check()

    target = (_fit_comparisons if compares else _fit_views)(model, arguments)
    tree, groups = model.dendrogram_, {"group": model.labels_}
    with output.drafts(precious=MODEL_FILE) as folder:
        save(model, folder / MODEL_FILE)
        write_csv(format_groups(tree, groups), folder / "labels.csv")
        write_csv(format_linkage(tree), folder / "linkage.csv")
        tree.to_newick(folder / "tree.nwk")
        labels = shown_labels(target)
        title = ", ".join(Path(path).name for path in arguments.files)
        tree.to_html(folder / "tree.html", labels=labels, n_clusters=model.n_clusters_, title=title)
        if not arguments.no_picture:
            write_picture(model, "dendrogram", labels, model.n_clusters_, folder / "tree.png")
    written = [name for name in _RESULT_FILES if (output.folder / name).exists()]
    say(f"Wrote {', '.join(written)} to {output.folder}.")
    best = ", ".join(map(str, tree.rank_cuts()))
    say(f"labels.csv has {model.n_clusters_} groups. The most distinct cuts have {best}.")
    if target is not None:
        print_scores(tree, target, groups, sys.stdout)


def shown_labels(target: np.ndarray | None) -> np.ndarray | None:
    """The labels as a legend should show them."""
    if target is None or target.dtype.kind != "U":
        return target
    return np.where(target == "", "(no label)", target)


def read_labels(
    labels: str | None, rows: tuple[str, ...] | int, encoding: str | None = None
) -> np.ndarray | None:
    """Read ``--labels`` where it can only be a file, or ``FILE:COLUMN``."""
    if not labels:
        return None
    file, column = split_labels(labels)
    if file is None:
        raise FileNotFoundError(
            f"--labels: there is no file {labels}. For a column, write FILE:COLUMN."
        )
    return load_labels(file, rows, column=column or None, encoding=encoding)


def _fit_views(model: Any, arguments: Namespace) -> np.ndarray | None:
    options = {k: getattr(arguments, k) for k in (*_VIEW_OPTIONS, *_FILE_OPTIONS, "labels")}
    with silent_on_failure():
        views, target, _ = load_views(*arguments.files, select=arguments.select, **options)
        describe_views(views)
        doubt_features(views)
        _announce(model, len(views))
    model.fit(views)
    return target


def _fit_comparisons(model: Any, arguments: Namespace) -> np.ndarray | None:
    if len(arguments.files) > 1 or len(arguments.select) > 1:
        raise ValueError(f"--method {arguments.method} reads one table of comparisons.")
    options = {k: getattr(arguments, k) for k in (*_COMPARISON_OPTIONS, *_FILE_OPTIONS)}
    with silent_on_failure():
        sheet = next(iter(arguments.select), None)
        rows, names = load_comparisons(arguments.files[0], select=sheet, **options)
        say(f"{len(rows):,} comparisons of {len(names):,} objects ({listing(names, 4)}).")
        if model.n_objects not in (None, len(names)):
            raise ValueError(f"--n-objects is {model.n_objects}, but the file has {len(names)}.")
        target = read_labels(arguments.labels, names, arguments.encoding)
        _announce(model, len(names))
    with warnings.catch_warnings():
        # The reader has said the same, with the file's own numbers.
        warnings.filterwarnings("ignore", ".*appear in no comparison")
        model.set_params(n_objects=len(names)).fit(rows)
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
