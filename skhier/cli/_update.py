"""Add new rows to a saved taxonomy, which keeps its groups, names and edits."""

from argparse import Namespace

from . import _groups, _reading, _saved
from ._options import Parser, add_result, as_path
from ._output import Output, write_stdout
from ._place import read_new_rows
from ._writers import format_csv, write_csv


def add_options(parser: Parser) -> None:
    """Add the options of ``skhier update``."""
    add_result(parser, "taxonomy")
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="the new rows, in files like those of the fit")
    add("-o", "--out", type=as_path, help="folder (default: that of the taxonomy)")
    add("--texts", help="the new rows' texts: a column, FILE:COLUMN, or a .txt file")
    _groups.add_group_options(parser)
    _reading.add_file_options(parser)
    _reading.add_view_options(parser)


def run(arguments: Namespace) -> None:
    """Take the rows in, write the taxonomy's files again, and say which groups grew."""
    _groups.check_group_options(arguments)
    file = _saved.find_saved(arguments.result, _saved.TAXONOMY_FILE)
    folder = arguments.out or file.parent
    output = Output(folder, _saved.list_taxonomy_files(file, folder), arguments, file)
    taxonomy, encoder = _saved.load_taxonomy(file)
    rows = read_new_rows(taxonomy, encoder, arguments, _groups.text_role(arguments))
    changes = taxonomy.update(rows.X, texts=_groups.read_texts(rows, arguments)).changes_
    with output.drafts() as draft:
        write_csv(format_csv(changes.to_dict("list")), draft / "changes.csv")
        _groups.write_groups(taxonomy, draft, output, arguments, rows._replace(columns={}))
    lines = (
        f"{group.path}  {' '.join(group.name.split())}  "
        f"(+{group.rows_added:,} rows{', new' * group.is_new})\n"
        for group in changes[changes["rows_added"] > 0].itertuples()
    )
    write_stdout("".join(lines))
