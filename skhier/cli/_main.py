"""Run a command, and turn what it logs, warns and raises into plain lines."""

import io
import os
import sys
from collections.abc import Sequence

from ._options import spell_options

_BAD_INPUT, _INTERRUPTED, _PIPE_CLOSED = 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run the ``skhier`` command with these arguments, and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # not every terminal shows every name
    try:
        # These imports take seconds, in which the user may press Ctrl-C.
        from ._arguments import parse
        from ._report import plain_messages

        arguments = parse(sys.argv[1:] if argv is None else argv)
        with plain_messages(arguments.quiet):
            arguments.run(arguments)
    except BrokenPipeError:
        return _PIPE_CLOSED
    except (Exception, KeyboardInterrupt) as error:
        notes = getattr(error, "__notes__", ())
        if _was_interrupted(error):
            _tell("skhier: interrupted.", *notes)
            return _INTERRUPTED
        if os.environ.get("SKHIER_TRACEBACK"):
            raise
        _tell("skhier: error:", _describe(error), *notes)
        return _BAD_INPUT
    return 0


def _was_interrupted(error: BaseException | None) -> bool:
    """A compiled module that is being imported turns Ctrl-C into an ImportError."""
    return error is not None and (
        isinstance(error, KeyboardInterrupt) or _was_interrupted(error.__context__)
    )


def _describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename2 or error.filename}: {error.strerror}."
    if isinstance(error, ValueError | OSError | ImportError):
        return spell_options(str(error))
    return f"{type(error).__name__}: {error} (SKHIER_TRACEBACK=1 shows where)."


def _tell(*parts: str) -> None:
    print(" ".join(" ".join(parts).splitlines()), file=sys.stderr)
