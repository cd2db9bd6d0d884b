"""Output that appears whole or not at all, and never in the place of something else unasked."""

import os
import shutil
import signal
import sys
import threading
import uuid
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ._reading import input_files
from ._report import say
from ._writers import write_csv


class Output:
    """The files that a command will write into one folder. They are checked before any work."""

    def __init__(self, folder: Path, names: Sequence[str], arguments: Namespace) -> None:
        self.folder, self.names = folder, names
        self.overwrite, self.inputs = arguments.overwrite, input_files(arguments)
        self._check()

    def _check(self) -> None:
        """Raise now what would stop the files from being written later. Nothing is left behind."""
        nearest = next(
            path for path in (self.folder, *self.folder.parents) if os.path.lexists(path)
        )
        if not nearest.is_dir():
            raise NotADirectoryError(f"Cannot write to {self.folder}: {nearest} is not a folder.")
        for target in (self.folder / name for name in self.names):
            if not os.path.lexists(target):
                continue
            if not target.is_file():
                raise FileExistsError(f"Cannot write {target}: it is not an ordinary file.")
            if any(path.exists() and path.samefile(target) for path in self.inputs):
                raise FileExistsError(f"{target} is an input; choose another --out.")
            if not self.overwrite:
                raise FileExistsError(
                    f"{target} exists; choose another --out, or give --overwrite."
                )
        _new_folder(nearest, "unfinished").rmdir()

    @contextmanager
    def drafts(self, precious: str | None = None) -> Iterator[Path]:
        """Yield a folder to write into, whose files then move into place together.

        After a failure the drafts vanish, except the one called ``precious``.
        """
        self.folder.mkdir(parents=True, exist_ok=True)
        draft = _new_folder(self.folder, "unfinished")
        try:
            yield draft
            self._check()  # another run may have written here meanwhile
            with _ignoring_ctrl_c():
                self._move_in(draft)
        except BaseException as error:
            if precious is None or not (draft / precious).exists():
                shutil.rmtree(draft, ignore_errors=True)
            else:
                for name in set(self.names) - {precious}:
                    (draft / name).unlink(missing_ok=True)
                error.add_note(f"The fit is kept in {draft / precious}, for skhier cut and plot.")
            raise
        written = [name for name in self.names if (self.folder / name).exists()]
        listed = f"{', '.join(written)} to {self.folder}"
        say(f"Wrote {listed if len(self.names) > 1 else self.folder / self.names[0]}.")

    def _move_in(self, draft: Path) -> None:
        """Move all old files out before any new one comes in, and undo it all if one move fails."""
        old = [name for name in self.names if (self.folder / name).exists()]
        new = [name for name in self.names if (draft / name).exists()]
        for name in set(old) & set(new):
            shutil.copymode(self.folder / name, draft / name)
        earlier = _new_folder(self.folder, "earlier")
        moves = [(self.folder / name, earlier / name) for name in old if len(self.names) > 1]
        moves += [(draft / name, self.folder / name) for name in new]
        with ExitStack() as undo:
            undo.callback(earlier.rmdir)  # which fails, and names it, if it still holds a file
            for source, target in moves:
                os.replace(source, target)
                undo.callback(os.rename, target, source)
            undo.pop_all()
        for folder in (earlier, draft):
            shutil.rmtree(folder, ignore_errors=True)


def write_table(text: str, output: Output | None) -> None:
    """Write CSV to the one file of the output, or else to standard output."""
    if output is None:
        return write_stdout(text)
    with output.drafts() as folder:
        write_csv(text, folder / output.names[0])


def write_stdout(text: str) -> None:
    """Write all of the text to standard output, as UTF-8 whatever the locale, or raise."""
    if sys.stdout is None:
        raise OSError("Cannot write to standard output: it is closed.")
    if not hasattr(sys.stdout, "buffer"):  # a notebook's
        sys.stdout.write(text)
        return
    try:
        sys.stdout.flush()
        rest = memoryview(text.encode(errors="backslashreplace"))
        while rest:  # an unbuffered stream may take only a part, and says so in no other way
            rest = rest[sys.stdout.buffer.write(rest) :]
        sys.stdout.buffer.flush()
    except OSError as error:
        with suppress(OSError):
            sys.stdout.close()  # or Python tries again at exit, and prints a traceback
        error.filename = "standard output"
        raise


def _new_folder(parent: Path, purpose: str) -> Path:
    # Not with tempfile, which on Windows tries for hours in a folder that denies access.
    folder = parent / f"{purpose}-{uuid.uuid4().hex[:12]}"
    try:
        folder.mkdir()
    except OSError as error:
        raise OSError(f"Cannot write to {parent}: {error.strerror}.") from error
    return folder


@contextmanager
def _ignoring_ctrl_c() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
