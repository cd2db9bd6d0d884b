"""Say where new rows belong in a saved taxonomy, which stays as it is."""

from argparse import Namespace
from typing import Any

from .. import Taxonomy
from .._input.views import replace_views
from . import _reading, _saved
from ._options import Parser, add_result, as_path
from ._output import Output, write_table
from ._reading import Inputs
from ._report import say
from ._writers import format_csv


def add_options(parser: Parser) -> None:
    """Add the options of ``skhier place``."""
    add_result(parser, "taxonomy")
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="the new rows, in files like those of the fit")
    add("--min-confidence", type=float, default=0.8, help="to enter a subgroup (default: 0.8)")
    add("-o", "--out", type=as_path, help="CSV file (default: standard output)")
    _reading.add_file_options(parser)
    _reading.add_view_options(parser)


def run(arguments: Namespace) -> None:
    """Write each row's group, confidence and novelty."""
    file, out = _saved.find_saved(arguments.result, _saved.TAXONOMY_FILE), arguments.out
    output = out and Output(out.parent, [out.name], arguments, file)
    taxonomy, encoder = _saved.load_taxonomy(file)
    rows = read_new_rows(taxonomy, encoder, arguments, {})
    places = taxonomy.place(rows.X, min_confidence=arguments.min_confidence)
    say(f"{places['is_new'].sum():,} of {len(places):,} rows are unlike those that it knows.")
    write_table(format_csv({"row": places.index, **places.to_dict("list")}), output)


def read_new_rows(taxonomy: Taxonomy, encoder: Any, arguments: Namespace, roles: dict) -> Inputs:
    """Read the files as the views of the fit. One of another name takes the next free place."""
    if arguments.labels:  # which are for the page, and cover the old rows too
        arguments = Namespace(**vars(arguments) | {"labels": None})
    if inner := _saved.first_encoder(taxonomy.estimator_):
        rows = _reading.read_views(arguments, roles, True, inner)
        return Inputs(rows.table, rows.columns)
    rows = _reading.read_views(arguments, roles, encoder is not None, encoder)
    fitted, given = getattr(taxonomy.estimator_, "view_names_", ()), rows.X.view_names
    if len(fitted) != len(given):
        return rows
    free = (name for name in fitted if name not in given)
    names = tuple(name if name in fitted else next(free) for name in given)
    return rows._replace(X=replace_views(rows.X, view_names=names))
