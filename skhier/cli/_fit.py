"""Read files, build the tree and write the results."""

from argparse import Namespace
from pathlib import Path

from . import _training
from ._options import LABELS_HELP, Parser, as_count, as_path
from ._output import Output, write_stdout
from ._report import format_scores, say
from ._saved import ENCODER_FILE, MODEL_FILE
from ._writers import (
    check_matplotlib,
    format_csv,
    format_groups,
    format_linkage,
    write_csv,
    write_picture,
)

_FILES = (
    *("labels.csv", "linkage.csv", "tree.nwk", "tree.html", "tree.png", "rater_weights.csv"),
    *(ENCODER_FILE, MODEL_FILE),
)


def add_options(parser: Parser) -> None:
    """Add the options of ``skhier fit``."""
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="one per view, one with all, or comparisons")
    add("-o", "--out", type=as_path, default=Path("result"), help="folder (default: result)")
    add("-k", "--clusters", type=as_count, default="auto", help="in labels.csv (default: auto)")
    add("--labels", help=f"{LABELS_HELP}, or a column, which then is no feature")
    add("--no-picture", action="store_true", help="write no tree.png, which needs matplotlib")
    _training.add_training_options(parser)


def run(arguments: Namespace) -> None:
    """Check everything that can be checked, then read, train and write."""
    model = _training.choose_model(arguments).set_params(n_clusters=arguments.clusters)
    if not arguments.no_picture:
        check_matplotlib("give --no-picture")
    output = Output(arguments.out, _FILES, arguments)

    rows, _ = _training.train(model, arguments, {}, mixed=bool(arguments.mixed))
    tree, groups, target = model.dendrogram_, {"group": model.labels_}, rows.columns.get("labels")
    is_cut = (model.labels_ == tree.cut(model.n_clusters_)).all()  # "auto" may be no straight cut
    shown = target if target is not None or is_cut else model.labels_
    colours = {"labels": shown, "n_clusters": model.n_clusters_}
    with output.drafts(precious=MODEL_FILE) as folder:
        _training.save_model(model, rows, folder)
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
        if arguments.known:
            say("The scores include the rows whose label was known, so they flatter the tree.")
