"""Run a command, and turn what it logs, warns and raises into plain lines."""

import io
import os
import sys
from collections.abc import Sequence

from ._arguments import parse
from ._fit import fit
from ._report import plain_messages
from ._reuse import cut, plot

_COMMANDS = {"fit": fit, "cut": cut, "plot": plot}
_BAD_INPUT, _INTERRUPTED, _PIPE_CLOSED = 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run the ``skhier`` command with these arguments, and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # not every terminal shows every name
    try:
        arguments = parse(sys.argv[1:] if argv is None else argv)
        with plain_messages(arguments.quiet):
            _COMMANDS[arguments.command](arguments)
        sys.stdout.flush()
    except KeyboardInterrupt as interrupt:
        _tell("skhier: interrupted.", *getattr(interrupt, "__notes__", ()))
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or exit flushes again
        return _PIPE_CLOSED
    except Exception as error:
        if os.environ.get("SKHIER_TRACEBACK"):
            raise
        _tell("skhier: error:", _describe(error), *getattr(error, "__notes__", ()))
        return _BAD_INPUT
    return 0


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, ValueError | OSError | ImportError):
        return str(error)
    return f"{type(error).__name__}: {error} (SKHIER_TRACEBACK=1 shows where)."


def _tell(*parts: str) -> None:
    print(" ".join(" ".join(parts).splitlines()), file=sys.stderr)
