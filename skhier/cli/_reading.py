"""The options for reading files, and the calls of ``skhier.io`` that they describe."""

import warnings
from argparse import ArgumentTypeError, BooleanOptionalAction, Namespace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .. import Views
from ..io import load_comparisons, load_labels
from ..io._comparisons import QUESTION_KINDS, LoadedComparisons
from ..io._messages import listing
from ..io._names import clean
from ..io._questions import CODINGS
from ..io._source import Request
from ..io._views import read_files, split_labels
from ..preprocessing import TableViews
from ..preprocessing._column_kinds import COLUMN_KINDS
from ._mixed import encode_tables, stated_columns
from ._options import Parser, as_pairs, as_word_or_pairs
from ._report import describe_views, say, silent_on_failure

VIEW_OPTIONS = (
    "row_names",
    "drop",
    "keep",
    "transpose",
    "decimal",
    "layer",
    "batch",
    "mixed",
    "column_kinds",
    "text_encoder",
)
COMPARISON_OPTIONS = ("kind", "columns", "answers", "coding", "raters", "first_index")
_FILE_OPTIONS = ("header", "skip_lines", "encoding")
_COLUMN = "a column, a file, or FILE:COLUMN"


def add_file_options(parser: Parser) -> None:
    """Add the options that hold for any file. The two functions below need them too."""
    add = parser.add_argument_group("reading files, if they are not understood").add_argument
    add("--header", action=BooleanOptionalAction, help="whether tables have a header")
    add(
        "--select",
        action="append",
        default=[],
        type=clean,
        metavar="NAME",
        help="use this sheet, variable, modality or embedding; may be repeated",
    )
    add(
        "--skip-lines",
        type=_as_lines,
        metavar="2,3|none",
        help="leave out these lines, from 1, and guess no totals, footnotes or further headers",
    )
    add("--encoding", help="of text files, such as cp1251")


def add_view_options(parser: Parser) -> None:
    """Add the options of ``read_views``, apart from ``--labels``."""
    add = parser.add_argument_group("reading views").add_argument
    add("--row-names", type=clean, metavar="COLUMN", help="the column that names the rows")
    add("--no-row-names", dest="row_names", action="store_const", const=False, help="look for none")
    add("--no-labels", dest="labels", action="store_const", const=False, help="look for none")
    repeated = partial(add, action="append", default=[], type=clean, metavar="COLUMN")
    repeated("--drop", help="leave this out; may be repeated")
    repeated("--keep", help="a feature, though it looks like ids or labels; may be repeated")
    add("--transpose", action=BooleanOptionalAction, help="whether objects are columns")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark, '.' or ','")
    add("--batch", help=f"each row's donor, site or seller, to keep out of the tree: {_COLUMN}")
    add(
        "--layer",
        type=as_word_or_pairs,
        metavar="NAME|VIEW=NAME,...",
        help="the layer or obsm entry of AnnData to read in place of X",
    )
    add("--mixed", action=BooleanOptionalAction, help="make views of text, categories and gaps")
    add(
        "--column-kinds",
        type=as_pairs,
        metavar="COLUMN=KIND,...",
        help=f"for a mixed table: {', '.join(COLUMN_KINDS)}",
    )
    add("--text-encoder", metavar="MODEL", help="a sentence-transformers model for a table's text")


def add_comparison_options(parser: Parser) -> None:
    """Add the options of ``read_comparisons``."""
    add = parser.add_argument_group("reading comparisons").add_argument
    meanings = "; ".join(f"{kind}: {text}" for kind, text in QUESTION_KINDS.items())
    add("--kind", choices=QUESTION_KINDS, help=meanings)
    add(
        "--columns",
        type=lambda text: text.split(","),
        default=[],
        metavar="A,B,C",
        help="the objects' columns, in order",
    )
    add("--answers", metavar="COLUMN", help="a column of yes/no, or of the choice or its position")
    add("--coding", choices=CODINGS, help="what an answer is; last: the choice is the last object")
    add("--raters", metavar="COLUMN", help="the column that says who answered")
    add("--first-index", type=int, choices=(0, 1), help="the number of the first object")


class Inputs(NamedTuple):
    """What was read: views or comparisons, columns by role, and the encoder of mixed tables."""

    X: Any
    columns: dict[str, np.ndarray]
    encoder: TableViews | None = None
    table: Any = None  # those tables, joined


def read_views(
    arguments: Namespace, roles: dict[str, Any], mixed: bool, encoder: TableViews | None = None
) -> Inputs:
    """Read and describe the views, and the labels, the batch and the other ``roles`` if given."""
    plain = ("row_names", "drop", "keep", "transpose", "decimal", "layer", "select", *_FILE_OPTIONS)
    mixed = (
        mixed or bool(arguments.column_kinds or arguments.text_encoder)
    ) and not arguments.transpose
    stated = stated_columns(arguments, encoder)
    request = Request(mixed=stated if mixed else None, **_chosen(arguments, *plain))
    roles = {role: given for role, given in ({"batch": arguments.batch} | roles).items() if given}
    if roles.get("texts") in stated:  # a column of a mixed table gives the texts in any case
        del roles["texts"]
    with silent_on_failure():
        views, columns = read_files(arguments.files, request, {"labels": arguments.labels} | roles)
        views, *encoding = encode_tables(views, arguments, encoder) if mixed else (views,)
    describe_views(views)
    return Inputs(views, columns, *encoding)


def read_judgments(file: str, views: Views, arguments: Namespace) -> np.ndarray:
    """Read comparisons of the rows of ``views``, which the file calls by name or by number."""
    with silent_on_failure(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(nobody compared|read as ids)")  # features place them
        rows, names = load_comparisons(file, **_chosen(arguments, *COMPARISON_OPTIONS, "encoding"))
    used, first = [names[index] for index in np.unique(rows)], arguments.first_index
    own = views.row_names
    if own is None or (first is not None and set(own).isdisjoint(used)):
        if first is None and ("0" in used) == (str(len(views)) in used):
            raise ValueError(
                f"The rows have no names, so {file} must call them by number. Say with "
                "--first-index whether it counts from 0 or from 1."
            )
        first = int("0" not in used) if first is None else first
        own = tuple(str(first + row) for row in range(len(views)))
    position = {name: row for row, name in enumerate(own)}
    if strangers := [name for name in used if name not in position]:
        raise ValueError(f"{file} has {listing(strangers)}, but the rows are {listing(own, 4)}.")
    if len(position) < len(own):
        raise ValueError(f"Some rows share a name, so {file} cannot say which one it means.")
    say(f"{len(rows):,} comparisons of {len(used):,} of the rows.")
    return np.array([position.get(name, -1) for name in names])[rows]


def read_comparisons(file: str | Path, arguments: Namespace) -> LoadedComparisons:
    """Read and describe one table of comparisons."""
    if len(arguments.select) > 1:
        raise ValueError("Comparisons are read from one table, so give --select once.")
    options = _chosen(arguments, *COMPARISON_OPTIONS, *_FILE_OPTIONS)
    with silent_on_failure():
        loaded = load_comparisons(file, select=next(iter(arguments.select), None), **options)
    rows, names = loaded
    say(f"{len(rows):,} comparisons of {len(names):,} objects ({listing(names, 4)}).")
    return loaded


def read_labels_option(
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
    with silent_on_failure():
        return load_labels(file, rows, column=column or None, encoding=encoding)


def input_files(arguments: Namespace) -> list[Path]:
    """Every file that the arguments name for reading, so that no output replaces one."""
    given = vars(arguments)
    files = [*given.get("files", ()), given.get("comparisons"), given.get("objects")]
    columns = [given.get(option) for option in ("labels", "batch", "texts", "coordinates")]
    columns += [*given.get("known", ()), *given.get("levels", ())]
    files += [given.get("edits"), *(split_labels(column)[0] for column in columns)]
    return [Path(file).expanduser() for file in files if file]


def _chosen(arguments: Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in names}


def _as_lines(text: str) -> frozenset[int]:
    parts = [] if text.lower() == "none" else text.split(",")
    if not all(part.strip().isdecimal() and int(part) > 0 for part in parts):
        raise ArgumentTypeError(f"{text!r} is neither numbers from 1 up, such as 2,3, nor 'none'")
    return frozenset(map(int, parts))
