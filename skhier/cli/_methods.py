"""The estimators by their names on the command line, and their parameters as options."""

import ast
import sys
from argparse import SUPPRESS, Namespace
from collections.abc import Sequence
from functools import partial
from typing import Any

import skhier

from ._options import Parser, as_word_or_pairs

METHODS = {
    "cmhhc": "CMHHC",
    "paper": "CMHHC",
    "hyphc": "HypHC",
    "mhc": "MHC",
    "4k-al": "QuadrupletKernelAL",
    "4-al": "QuadrupletAL",
}
COMPARISON_METHODS = ("4k-al", "4-al")

_PARAMETER = "parameter:"
_WORDS = {"none": None, "true": True, "false": False}


def add_method_options(parser: Parser) -> None:
    """Add ``--method``, and an option for each parameter of the method that it chooses."""
    add = parser.add_argument
    _add_method(parser)
    add("--seed", type=int, default=0, help="(default: 0)")
    add("--device", default="auto", help="auto, cpu or cuda (default: auto)")
    add("--verbose", action="store_true", help="show progress bars even without a terminal")
    parser.add_late_options = partial(_add_parameters, parser)


def configure(arguments: Namespace) -> Any:
    """The estimator that those options describe."""
    model = _new_estimator(arguments.method)
    accepted = model.get_params()
    if "device" not in accepted and arguments.device not in ("auto", "cpu"):
        raise ValueError(f"--method {arguments.method} runs on the CPU only; leave out --device.")
    common = {
        "random_state": arguments.seed,
        "device": arguments.device,
        "verbose": arguments.verbose or (sys.stderr.isatty() and not arguments.quiet),
    }
    own = {
        name.removeprefix(_PARAMETER): value
        for name, value in vars(arguments).items()
        if name.startswith(_PARAMETER)
    }
    return model.set_params(**{name: common[name] for name in common if name in accepted}, **own)


def is_configured(arguments: Namespace) -> bool:
    """Whether a method or one of its own parameters was given."""
    return arguments.method != "cmhhc" or any(k.startswith(_PARAMETER) for k in vars(arguments))


def _new_estimator(method: str) -> Any:
    return getattr(skhier, METHODS[method])(**{"method": method} if method == "paper" else {})


def _add_method(parser: Parser) -> None:
    parser.add_argument(
        "--method",
        type=str.lower,
        choices=METHODS,
        default="cmhhc",
        help="paper is cmhhc as published; 4k-al and 4-al take comparisons (default: cmhhc)",
    )


def _add_parameters(parser: Parser, argv: Sequence[str]) -> None:
    scout = Parser(prog=parser.prog, add_help=False)
    _add_method(scout)
    model = _new_estimator(scout.parse_known_args(argv)[0].method)
    group = parser.add_argument_group(f"parameters of {type(model).__name__}")
    for name, default in model.get_params(deep=False).items():
        if name not in ("method", "n_clusters", "random_state", "device", "verbose"):
            group.add_argument(
                f"--{name.replace('_', '-')}",
                dest=_PARAMETER + name,
                type=_as_scaling if name == "scaling" else _as_value,
                default=SUPPRESS,
                metavar="VALUE",
                help=f"(default: {default})",
            )


def _as_value(text: str) -> Any:
    """Read 3, 0.5, 1,2 and [1, 2] as Python does, and anything else as a word."""
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return _WORDS.get(text.lower(), text)


def _as_scaling(text: str) -> Any:
    """Here "none" is a word, ``counts,none`` a list, and ``rna=counts,pca=none`` a dict."""
    if text.startswith(("{", "[")):
        return _as_value(text)
    return text.split(",") if "," in text and "=" not in text else as_word_or_pairs(text)
