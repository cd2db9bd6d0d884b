"""From the files and the options to a fitted estimator."""

import warnings
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from .. import Dendrogram, save
from ..comparisons import from_responses
from . import _reading
from ._methods import COMPARISON_METHODS, METHODS, add_method_options, configure
from ._options import Parser
from ._reading import Inputs
from ._report import doubt_features, say, silent_on_failure
from ._saved import ENCODER_FILE, MODEL_FILE
from ._sizes import check_size


def add_training_options(parser: Parser) -> None:
    """Add the method, its parameters, what it may learn from, and the options for reading."""
    add = parser.add_argument
    add(
        "--known",
        action="append",
        default=[],
        help="labels of some rows to learn from, as --labels; repeat it for finer levels",
    )
    add("--comparisons", metavar="FILE", help="judgments about the rows, for cmhhc to learn from")
    add_method_options(parser)
    _reading.add_file_options(parser)
    _reading.add_view_options(parser)
    _reading.add_comparison_options(parser)


def choose_model(arguments: Namespace) -> Any:
    """Return the estimator, or refuse an option that it would ignore."""
    partners, compares = dict[str, str](), arguments.method in COMPARISON_METHODS
    if METHODS[arguments.method] != "CMHHC":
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
    return configure(arguments)


def train(
    model: Any, arguments: Namespace, roles: dict[str, Any], mixed: bool
) -> tuple[Inputs, dict[str, Any]]:
    """Fit the model, and return what was read and the other arguments of the fit."""
    if arguments.method in COMPARISON_METHODS:
        return _fit_comparisons(model, arguments, roles)
    for file in arguments.files:
        check_size(file, arguments.transpose)
    with silent_on_failure():
        rows = _reading.read_views(arguments, roles | known_roles(arguments), mixed)
        doubt_features(rows.X)
        hints = known_argument(rows, arguments)
        if arguments.comparisons:
            hints["comparisons"] = _reading.read_judgments(arguments.comparisons, rows.X, arguments)
        _announce(model, len(rows.X))
    model.fit(rows.X, **hints)
    return rows, hints


def known_roles(arguments: Namespace) -> dict[str, str]:
    """The columns of ``--known``, by the role under which they are read."""
    return {"known labels" + f" {k + 1}" * (k > 0): c for k, c in enumerate(arguments.known)}


def known_argument(rows: Inputs, arguments: Namespace) -> dict[str, Any]:
    """The argument ``known``, if there is one, with a column for each level."""
    levels = [rows.columns[role].astype(object) for role in known_roles(arguments)]
    return {"known": np.column_stack(levels) if levels[1:] else levels[0]} if levels else {}


def save_model(model: Any, rows: Inputs, folder: Path) -> None:
    """Save the estimator, and the encoder that new rows of a mixed table will need."""
    save(model, folder / MODEL_FILE)
    if rows.encoder is not None:
        save(rows.encoder, folder / ENCODER_FILE)


def read_answers(
    arguments: Namespace, roles: dict[str, Any], leaves: Any = None
) -> tuple[Inputs, tuple[str, ...], dict]:
    """Read the one table of comparisons, and return it with the names and the fit's arguments."""
    if len(arguments.files) > 1:
        raise ValueError("A tree of judgments reads one table of comparisons.")
    X, names = loaded = _reading.read_comparisons(arguments.files[0], arguments)
    columns: dict[str, Any] = {
        role: _reading.read_labels_option(given, leaves or names, arguments.encoding)
        for role, given in ({"labels": arguments.labels} | roles).items()
        if given
    }
    # Only the rows as they were shown reveal a rater who always presses the same button.
    responses = None if loaded.raters is None else loaded.responses
    X = X if responses is None else from_responses(X, responses)
    return Inputs(X, columns), names, {"responses": responses, "raters": loaded.raters}


def _fit_comparisons(
    model: Any, arguments: Namespace, roles: dict[str, Any]
) -> tuple[Inputs, dict]:
    with silent_on_failure():
        rows, names, hints = read_answers(arguments, roles)
        if model.n_objects not in (None, len(names)):
            raise ValueError(f"--n-objects is {model.n_objects}, but the file has {len(names)}.")
        _announce(model, len(names))
    with warnings.catch_warnings():
        # The reader has said the same, with the file's own numbers.
        warnings.filterwarnings("ignore", ".*appear in no comparison")
        model.set_params(n_objects=len(names)).fit(rows.X, **hints)
    # Fitting on the names themselves would sort 10 before 2 and lose uncompared objects.
    model.dendrogram_ = Dendrogram(model.children_, model.dendrogram_.heights, names)
    model.object_names_ = names
    return rows, hints


def _announce(model: Any, n_rows: int) -> None:
    if n_rows < 2:
        raise ValueError(f"A tree needs at least 2 rows, but the input has {n_rows}.")
    if model.n_clusters != "auto" and model.n_clusters > n_rows:
        raise ValueError(f"--clusters is {model.n_clusters}, but there are {n_rows} objects.")
    say(f"Fitting {' '.join(repr(model).split())}")
