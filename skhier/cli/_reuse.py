"""``skhier cut`` and ``skhier plot``: more from a saved result, without refitting."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from .. import Dendrogram, load
from ..io._views import split_labels
from ._fit import MODEL_FILE, read_labels, shown_labels
from ._output import Output
from ._report import print_scores, say, silent_on_failure
from ._writers import PICTURE_SUFFIXES, check_matplotlib, format_groups, write_csv, write_picture


def cut(arguments: Namespace) -> None:
    """Write each row's group at one or more cuts."""
    output = arguments.out and _checked_output(arguments, arguments.out)
    _, tree, target = _open(arguments)
    if arguments.height is not None:
        groups = {"group": tree.cut(height=arguments.height)}
    else:
        counts = [_count(tree, count) for count in arguments.clusters]
        groups = {f"group_{k}" if len(counts) > 1 else "group": tree.cut(k) for k in counts}
    text = format_groups(tree, groups)
    if output:
        with output.drafts() as folder:
            write_csv(text, folder / arguments.out.name)
        sizes = ", ".join(str(labels.max() + 1) for labels in groups.values())
        say(f"Wrote {sizes} groups to {arguments.out}.")
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode())  # UTF-8 whatever the locale, so that names survive
    if target is not None:
        print_scores(tree, target, groups, sys.stdout if output else sys.stderr)


def plot(arguments: Namespace) -> None:
    """Write a picture, or the explorer."""
    path = arguments.out or _model_file(arguments.result).with_name(f"{arguments.kind}.png")
    explorer = path.suffix.lower() == ".html" and arguments.kind == "dendrogram"
    if not explorer:
        if path.suffix.lower() not in PICTURE_SUFFIXES:
            endings = ", ".join(PICTURE_SUFFIXES)
            raise ValueError(f"--out must end in {endings}, or for a dendrogram in .html.")
        check_matplotlib("give an --out that ends in .html")
    output = _checked_output(arguments, path)
    model, tree, target = _open(arguments)
    if arguments.kind == "loss" and not getattr(model, "loss_curves_", None):
        raise ValueError(f"This {type(model).__name__} has no loss curves; cmhhc and hyphc do.")
    fitted = getattr(model, "n_clusters_", None)
    n_clusters = _count(tree, arguments.clusters) if arguments.clusters else fitted
    with output.drafts() as folder:
        if explorer:
            tree.to_html(folder / path.name, labels=shown_labels(target), n_clusters=n_clusters)
        else:
            write_picture(
                model, arguments.kind, shown_labels(target), n_clusters, folder / path.name
            )
    say(f"Wrote {path}.")


def _model_file(result: Path) -> Path:
    file = result / MODEL_FILE if result.is_dir() else result
    if not file.is_file():
        raise FileNotFoundError(f"There is no {file}; name the folder that skhier fit wrote.")
    return file


def _checked_output(arguments: Namespace, path: Path) -> Output:
    inputs = [_model_file(arguments.result), split_labels(arguments.labels)[0]]
    output = Output(path.parent, [path.name], arguments.overwrite, [p for p in inputs if p])
    output.check()
    return output


def _open(arguments: Namespace) -> tuple[Any, Dendrogram, np.ndarray | None]:
    model = load(_model_file(arguments.result))
    tree = model if isinstance(model, Dendrogram) else model.dendrogram_
    with silent_on_failure():
        return model, tree, read_labels(arguments.labels, tree.names or tree.n_leaves)


def _count(tree: Dendrogram, count: int | str) -> int:
    if count != "auto" and int(count) > tree.n_leaves:
        raise ValueError(f"--clusters is {count}, but the tree has {tree.n_leaves} leaves.")
    return int(tree.rank_cuts(1)[0] if count == "auto" else count)
