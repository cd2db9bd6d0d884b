"""Correct a saved taxonomy, with the edits that the explorer saved."""

from argparse import Namespace

from . import _groups, _saved
from ._options import Parser, add_result, as_path
from ._output import Output
from ._reading import Inputs


def add_options(parser: Parser) -> None:
    """Add the options of ``skhier edit``."""
    add_result(parser, "taxonomy")
    add = parser.add_argument
    add("edits", nargs="?", type=as_path, help="the file that 'Save edits' gave")
    add("--undo", action="count", default=0, help="first take back the last edit; may be repeated")
    add("-o", "--out", type=as_path, help="folder (default: that of the taxonomy)")
    _groups.add_group_options(parser)


def run(arguments: Namespace) -> None:
    """Apply all the edits or none, and write the taxonomy's files again."""
    if not (arguments.edits or arguments.undo or arguments.rename):
        raise ValueError("Give a file of edits, --rename or --undo.")
    _groups.check_group_options(arguments)
    file = _saved.find_saved(arguments.result, _saved.TAXONOMY_FILE)
    folder = arguments.out or file.parent
    output = Output(folder, _saved.list_taxonomy_files(file, folder), arguments, file)
    taxonomy, encoder = _saved.load_taxonomy(file)
    for _ in range(arguments.undo):
        taxonomy.undo()
    if arguments.edits:
        taxonomy.apply_edits(arguments.edits)
    with output.drafts() as draft:
        _groups.write_groups(taxonomy, draft, output, arguments, Inputs(None, {}, encoder))
    _groups.report_groups(taxonomy)
