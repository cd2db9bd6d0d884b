"""The list of commands.

Each is a module with ``add_options(parser)`` and ``run(arguments)``, and the first line of its
docstring is its help. Every command has ``--overwrite`` and ``--quiet``.
"""

import argparse
from collections.abc import Sequence

from .._version import __version__
from . import _cut, _edit, _fit, _place, _plot, _suggest, _taxonomy, _update
from ._options import Parser

_COMMANDS = {
    "fit": _fit,
    "cut": _cut,
    "plot": _plot,
    "taxonomy": _taxonomy,
    "edit": _edit,
    "update": _update,
    "place": _place,
    "suggest": _suggest,
}


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """Read the arguments. The result's ``run`` is the function of the chosen command."""
    parser = Parser(prog="skhier", description="Build a tree from views or from comparisons.")
    parser.add_argument("--version", action="version", version=f"skhier {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in _COMMANDS.items():
        summary = (module.__doc__ or "").partition("\n")[0]
        command = commands.add_parser(name, help=summary, description=summary)
        command.add_argument("--overwrite", action="store_true", help="replace existing output")
        command.add_argument("-q", "--quiet", action="store_true", help="only warnings and scores")
        command.set_defaults(command=name, run=module.run)
        module.add_options(command)
    if not argv or argv[0] not in _COMMANDS:
        return parser.parse_args(argv)
    return commands.choices[argv[0]].parse_options(argv[1:])
