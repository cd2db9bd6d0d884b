"""Choose the questions for the next round of a study."""

from argparse import Namespace
from typing import Any

import numpy as np

from .._files import as_spreadsheet_text, open_text
from ..active import suggest
from ..comparisons import from_responses
from ..io._messages import listing, warn
from ..io._names import clean
from ..io._paths import check_file
from . import _reading
from ._options import Parser, as_path
from ._output import Output, write_table
from ._report import say
from ._writers import format_csv

_COLUMNS = {
    "triplet": ("anchor", "left", "right"),
    "quadruplet": ("left_1", "left_2", "right_1", "right_2"),
    "odd-one-out": ("left", "middle", "right"),
    "most-central": ("left", "middle", "right"),
}


def add_options(parser: Parser) -> None:
    """Add the options of ``skhier suggest``."""
    add = parser.add_argument
    add("files", nargs="*", metavar="FILE", help="the answers so far, in one file or one per round")
    add("-n", "--n-questions", type=int, default=100, help="the size of the round (default: 100)")
    add("--objects", type=as_path, metavar="FILE", help="all names, one per line, no header")
    add("--seed", type=int, default=0, help="by default 0, so that a run can be repeated")
    add("-o", "--out", type=as_path, help="CSV file (default: standard output)")
    _reading.add_file_options(parser)
    _reading.add_comparison_options(parser)


def run(arguments: Namespace) -> None:
    """Read the answers and the objects, and write one question per row."""
    if not (arguments.files or arguments.objects):
        raise ValueError("Give a file of answers, or --objects with the names to start from.")
    output = arguments.out and Output(arguments.out.parent, [arguments.out.name], arguments)

    answers, names = _read_rounds(arguments) if arguments.files else ({}, set())
    if arguments.objects:
        with open_text(check_file(arguments.objects), arguments.encoding) as file:
            listed = set(map(clean, file)) - {""}
        if answers:
            # A name such as =1 was written with an apostrophe, and may have come back with it.
            restored = {as_spreadsheet_text(name): name for name in listed}
            answers["X"] = np.vectorize(lambda n: restored.get(n, n), [object])(answers["X"])
            names = set(answers["X"].flat)
        if answers and (new := sorted(listed - names)):
            say(f"{len(new):,} objects have no answers yet: {listing(new)}.")
        if unlisted := sorted(names - listed):
            warn(f"{arguments.objects} lacks {listing(unlisted)}. They are asked about too.")
        names |= listed

    kind = arguments.kind or "triplet"
    questions = suggest(
        n_questions=arguments.n_questions,
        kind="quadruplet" if kind == "quadruplet" else "triplet",
        names=sorted(names),
        random_state=arguments.seed,
        **answers,
    )
    if kind in ("odd-one-out", "most-central"):  # no place may hint at the answer
        questions = np.random.default_rng(arguments.seed).permuted(questions, axis=1)
    if output:
        say(f"{len(questions):,} questions about {len(names):,} objects.")
    write_table(format_csv(dict(zip(_COLUMNS[kind], questions.T, strict=True))), output)


def _read_rounds(arguments: Namespace) -> tuple[dict[str, Any], set[str]]:
    """Return all the files' answers as arguments of ``suggest``, and the objects' names."""
    rounds = [_reading.read_comparisons(file, arguments) for file in arguments.files]
    answers = {"X": np.vstack([np.array(one.names, object)[one.comparisons] for one in rounds])}
    for field in ("raters", "responses"):
        if arguments.raters and getattr(rounds[0], field) is not None:
            answers[field] = np.concatenate([getattr(one, field) for one in rounds])
    if "responses" in answers:  # only the rows as they were shown reveal who presses one button
        answers["X"] = from_responses(answers["X"], answers["responses"])
    return answers, {name for one in rounds for name in one.names}
