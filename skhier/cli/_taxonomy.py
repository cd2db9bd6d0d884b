"""Find, describe and name the groups in files, or in a saved tree."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator

from .. import Dendrogram, Taxonomy, load
from .._taxonomy.sources import reads_comparisons
from . import _groups, _reading, _saved, _training
from ._methods import is_configured
from ._options import Parser, as_count, as_path
from ._output import Output, write_stdout
from ._reading import Inputs
from ._report import format_scores

_SETTINGS = ("depth", "min_size", "min_evidence", "name_by")


def add_options(parser: Parser) -> None:
    """Add the options of ``skhier taxonomy``."""
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="the data, or what fit wrote and then its data")
    add("-o", "--out", type=as_path, help="folder (default: that of the model, or result)")
    add("--depth", type=as_count, help="the number of levels (default: auto)")
    add("--min-size", type=as_count, help="the fewest rows in a group (default: auto)")
    add("--min-evidence", type=float, help="how clear a split must be")
    add("--texts", help="a text for each row to name the groups by: as --labels, or a .txt file")
    add("--name-by", action="append", metavar="NAME", help="a view or column; may be repeated")
    add(
        "--levels",
        action="append",
        default=[],
        help="your own groups, in the forms of --labels; repeat it for finer levels",
    )
    _groups.add_group_options(parser)
    _training.add_training_options(parser)


def run(arguments: Namespace) -> None:
    """Fit a tree or open one, and write its groups."""
    _groups.check_group_options(arguments)
    levels = {f"level {k}": column for k, column in enumerate(arguments.levels, 1)}
    roles, first = levels | _groups.text_role(arguments), as_path(arguments.files[0])
    if is_saved := _saved.is_saved(first):
        file, arguments.files = _saved.find_saved(first), arguments.files[1:]
        names = _saved.list_taxonomy_files(file, folder := arguments.out or file.parent)
        output, model = Output(folder, names, arguments, file), load(file)
        rows, hints = _read_again(model, file, arguments, roles)
    else:
        model = _training.choose_model(arguments)
        names = (*_saved.TAXONOMY_FILES, _saved.ENCODER_FILE, _saved.MODEL_FILE)
        output = Output(arguments.out or Path("result"), names, arguments)
        rows, hints = _training.train(model, arguments, roles, mixed=arguments.mixed is not False)

    if levels:
        hints["levels"] = np.column_stack([rows.columns[role].astype(object) for role in levels])
    hints.pop("comparisons", None)
    settings = {k: getattr(arguments, k) for k in _SETTINGS if getattr(arguments, k) is not None}
    tree = model if isinstance(model, Dendrogram) else FrozenEstimator(model)
    taxonomy = Taxonomy(tree, **settings)
    with output.drafts(precious=_saved.MODEL_FILE) as draft:
        if not is_saved:
            _training.save_model(model, rows, draft)
        taxonomy.fit(rows.X, texts=_groups.read_texts(rows, arguments), **hints)
        _groups.write_groups(taxonomy, draft, output, arguments, rows)
    _groups.report_groups(taxonomy)
    if (target := rows.columns.get("labels")) is not None:
        cuts = {f"level {k}": level for k, level in enumerate(taxonomy.levels_.T, 1)}
        write_stdout(format_scores(taxonomy.dendrogram_, target, cuts))


def _read_again(
    model: Any, file: Path, arguments: Namespace, roles: dict[str, Any]
) -> tuple[Inputs, dict[str, Any]]:
    """Return what the model was fitted on, and the other arguments of that fit."""
    if isinstance(model, Taxonomy):
        raise ValueError(f"{file} holds a Taxonomy; name what skhier fit wrote.")
    if not arguments.files:
        raise ValueError(f"After {file}, name the files that it was fitted on.")
    if is_configured(arguments) or arguments.comparisons:
        raise ValueError(f"{file} is fitted already. To fit otherwise, name only the files.")
    if reads_comparisons(model):
        rows, names, hints = _training.read_answers(arguments, roles, model.object_names_)
        return rows._replace(X=np.array(names)[rows.X]) if model.object_names_ else rows, hints
    inner = _saved.first_encoder(model)
    roles, encoder = roles | _training.known_roles(arguments), inner or _saved.load_encoder(file)
    rows = _reading.read_views(arguments, roles, bool(encoder or arguments.mixed), encoder)
    rows = Inputs(rows.table, rows.columns) if inner else rows
    return rows, _training.known_argument(rows, arguments)
