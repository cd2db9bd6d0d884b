"""The parser, and the options and types of values that several commands share."""

import argparse
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

LABELS_HELP = "true classes, to judge the tree by: a file, or FILE:COLUMN"

_ARGUMENT = re.compile(
    r"\b(answers|coding|columns|decimal|drop|encoding|header|keep|kind|labels|layer|row_names"
    r"|select|skip_lines|transpose)=(True|False|\[\]|'[^']*'|(?![\w(\[]))"
)
_PARAMETER = re.compile(r"\b(text_encoder|name_by|min_confidence)\b(?!=\S)=?")


class Parser(argparse.ArgumentParser):
    """Raises its errors, and lets options depend on other options."""

    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today could mean a new parameter tomorrow.
        super().__init__(allow_abbrev=False, **settings)
        self.add_late_options: Callable[[Sequence[str]], None] = lambda argv: None

    def parse_options(self, argv: Sequence[str]) -> argparse.Namespace:
        """Parse a command's arguments, in which files and options may alternate."""
        self.add_late_options(argv)
        return self.parse_intermixed_args(argv)

    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message}. See '{self.prog} --help'.")


def spell_options(message: str) -> str:
    """After each argument that a message names, give the option that means the same."""

    def spell(found: re.Match[str]) -> str:
        name, value = found[1].replace("_", "-"), found[2].strip("'").replace("[]", "none")
        option = {"False": f"no-{name}", "True": name, "": name}.get(value, f"{name} {value}")
        return f"{found[0]} (--{option})"

    message = _PARAMETER.sub(lambda found: f"{found[0]} (--{found[1].replace('_', '-')})", message)
    return _ARGUMENT.sub(spell, message)


def add_result(parser: Parser, command: str = "fit") -> None:
    """Add the argument that names what an earlier command saved."""
    parser.add_argument("result", type=as_path, help=f"the folder or model that {command} wrote")


def as_path(text: str) -> Path:
    """A path, in which ``~`` is the home folder."""
    return Path(text).expanduser()


def as_pairs(text: str) -> dict[str, str]:
    """Read ``rna=counts,adt=clr``."""
    pairs = [part.partition("=") for part in text.split(",")]
    if not all(name.strip() and value.strip() for name, _, value in pairs):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE,NAME=VALUE")
    return {name.strip(): value.strip() for name, _, value in pairs}


def as_word_or_pairs(text: str) -> str | dict[str, str]:
    """One word for every view, or one for each of some views."""
    return as_pairs(text) if "=" in text else text


def as_count(text: str) -> int | str:
    """A number from 1 up, or ``auto``."""
    if text != "auto" and not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} is neither a number from 1 up nor 'auto'")
    return text if text == "auto" else int(text)
