"""The commands and their options."""

import argparse
import ast
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from .._version import __version__
from ..io._comparisons import KINDS
from ._methods import METHODS, new_estimator

_PARAMETER = "parameter:"
_WORDS = {"none": None, "true": True, "false": False}
_LABELS = "known classes: a file, or FILE:COLUMN"


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today could mean a new parameter tomorrow.
        super().__init__(allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message}. See '{self.prog} --help'.")


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """Read the arguments. The estimator's own parameters are gathered in ``parameters``."""
    parser = _Parser(prog="skhier", description="Build a tree from views or from comparisons.")
    parser.add_argument("--version", action="version", version=f"skhier {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary, add_options in (
        ("fit", "read files, build the tree and write the results", _add_fit),
        ("cut", "cut a saved tree into groups", _add_cut),
        ("plot", "draw a saved tree", _add_plot),
    ):
        command = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        command.add_argument("--overwrite", action="store_true", help="replace existing output")
        command.add_argument("-q", "--quiet", action="store_true", help="only warnings and scores")
        add_options(command)
    if not argv or argv[0] not in commands.choices:
        return parser.parse_args(argv)

    command = commands.choices[argv[0]]
    if argv[0] == "fit":
        _add_parameters(command, argv[1:])
    arguments = command.parse_intermixed_args(argv[1:], argparse.Namespace(command=argv[0]))
    arguments.parameters = {
        name.removeprefix(_PARAMETER): value
        for name, value in vars(arguments).items()
        if name.startswith(_PARAMETER)
    }
    return arguments


def _add_fit(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="one per view, one with all, or comparisons")
    add("-o", "--out", type=_path, default=Path("result"), help="folder (default: result)")
    _add_method(parser)
    add(
        "-k",
        "--clusters",
        "--n-clusters",
        type=_count,
        default="auto",
        help="groups in labels.csv (default: auto)",
    )
    add("--labels", help=f"{_LABELS}, or a column, which then is no feature; prints the purity")
    add("--seed", "--random-state", type=int, default=0, help="(default: 0)")
    add("--device", default="auto", help="auto, cpu or cuda (default: auto)")
    add("--verbose", action="store_true", help="show progress bars even without a terminal")
    add("--no-picture", action="store_true", help="write no tree.png, which needs matplotlib")

    add = parser.add_argument_group(
        "reading files, if they are not understood unaided"
    ).add_argument
    add("--header", action=argparse.BooleanOptionalAction, help="whether tables have a header")
    add(
        "--select",
        action="append",
        default=[],
        metavar="NAME",
        help="use this sheet, variable, modality or embedding; may be repeated",
    )
    add("--encoding", help="of text files, such as cp1251")

    add = parser.add_argument_group("reading views").add_argument
    add("--row-names", metavar="COLUMN", help="the column that names the rows")
    add("--no-row-names", dest="row_names", action="store_const", const=False, help="look for none")
    add("--no-labels", dest="labels", action="store_const", const=False, help="look for none")
    add("--drop", action="append", default=[], metavar="COLUMN", help="may be repeated")
    add("--transpose", action=argparse.BooleanOptionalAction, help="whether objects are columns")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark, '.' or ','")

    add = parser.add_argument_group("reading comparisons").add_argument
    add("--kind", choices=KINDS, help="; ".join(f"{kind}: {text}" for kind, text in KINDS.items()))
    add(
        "--columns",
        type=lambda text: text.split(","),
        default=[],
        metavar="A,B,C",
        help="the objects' columns, in order",
    )
    add("--answers", metavar="COLUMN", help="a column of yes/no answers, or of the chosen object")
    add("--first-index", type=int, choices=(0, 1), help="the number of the first object")


def _add_method(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--method",
        type=str.lower,
        choices=METHODS,
        default="cmhhc",
        help="4k-al and 4-al take comparisons, the others views (default: cmhhc)",
    )


def _add_parameters(parser: argparse.ArgumentParser, argv: Sequence[str]) -> None:
    """Make an option of each parameter of the chosen method's estimator."""
    scout = _Parser(prog=parser.prog, add_help=False)
    _add_method(scout)
    model = new_estimator(scout.parse_known_args(argv)[0].method)
    group = parser.add_argument_group(f"parameters of {type(model).__name__}")
    for name, default in model.get_params(deep=False).items():
        if name not in ("n_clusters", "random_state", "device", "verbose"):
            group.add_argument(
                *dict.fromkeys([f"--{name.replace('_', '-')}", f"--{name}"]),
                dest=_PARAMETER + name,
                type=_value,
                default=argparse.SUPPRESS,
                metavar="VALUE",
                help=f"(default: {default})",
            )


def _add_cut(parser: argparse.ArgumentParser) -> None:
    _add_result(parser)
    where = parser.add_mutually_exclusive_group(required=True).add_argument
    where("-k", "--clusters", type=_counts, metavar="K[,K...]", help="numbers of groups, or auto")
    where("--height", type=float, help="keep the merges at or below this height")
    parser.add_argument("--labels", help=f"{_LABELS}; prints the purity and each cut's ARI")
    parser.add_argument("-o", "--out", type=_path, help="CSV file (default: standard output)")


def _add_plot(parser: argparse.ArgumentParser) -> None:
    _add_result(parser)
    add = parser.add_argument
    add(
        "--kind",
        choices=("dendrogram", "disk", "loss"),
        default="dendrogram",
        help="(default: dendrogram)",
    )
    add("-k", "--clusters", type=_count, help="colour this many groups (default: as fitted)")
    add("--labels", help=f"{_LABELS}; colours by class")
    add(
        "-o",
        "--out",
        type=_path,
        help=".png, .pdf, .svg, or .html for the explorer (default: KIND.png beside the model)",
    )


def _add_result(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("result", type=_path, help="the folder that fit wrote, or a saved model")


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _count(text: str) -> int | str:
    if text != "auto" and not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} is neither a number from 1 up nor 'auto'")
    return text if text == "auto" else int(text)


def _counts(text: str) -> list[int | str]:
    return [_count(part.strip()) for part in text.split(",")]


def _value(text: str) -> Any:
    """Read 3, 0.5, 1,2 and [1, 2] as Python does, and anything else as a word."""
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return _WORDS.get(text.lower(), text)
