"""Output that appears whole or not at all, and never in the place of something else unasked."""

import hashlib
import json
import os
import shutil
import signal
import sys
import threading
import uuid
import warnings
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ._reading import input_files
from ._report import say
from ._saved import ENCODER_FILE, MODEL_FILE, TAXONOMY_FILE
from ._writers import write_csv

# The checksums of the files that skhier wrote into a result. No other file is ever removed.
_RECORD = ".skhier-files.json"
_CURATED = "/curated"  # an entry that can be no file's name


class Output:
    """The files that a command will write into one folder. They are checked before any work.

    ``source`` is the saved model that they are made from.
    """

    def __init__(
        self, folder: Path, names: Sequence[str], arguments: Namespace, source: Path | None = None
    ) -> None:
        self.folder, self.names, self.overwrite = folder, names, arguments.overwrite
        self.curates = arguments.command in ("edit", "update")
        self.inputs = input_files(arguments) + ([source] if source and not self.curates else [])
        is_beside = source is not None and source.parent.resolve() == folder.resolve()
        is_result = MODEL_FILE in names or TAXONOMY_FILE in names
        self.is_recorded = is_result or is_beside
        self.starts_anew = is_result and not (self.curates and ENCODER_FILE not in names)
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
            if self._is_input(target):
                raise FileExistsError(f"{target} is an input; choose another --out.")
            if not self.overwrite:
                raise FileExistsError(
                    f"{target} exists; choose another --out, or give --overwrite."
                )
        _new_folder(nearest, "unfinished").rmdir()

    def _is_input(self, target: Path) -> bool:
        return any(path.exists() and path.samefile(target) for path in self.inputs)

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
                written = [name for name in self.names if (draft / name).exists()]
                self._move_in(draft)
        except BaseException as error:
            if precious is None or not (draft / precious).exists():
                shutil.rmtree(draft, ignore_errors=True)
            else:
                for name in set(self.names) - {precious}:
                    (draft / name).unlink(missing_ok=True)
                error.add_note(f"The fit is kept in {draft / precious}, for skhier cut and plot.")
            raise
        listed = f"{', '.join(written)} to {self.folder}"
        say(f"Wrote {listed if len(self.names) > 1 else self.folder / self.names[0]}.")

    def _move_in(self, draft: Path) -> None:
        """Move all old files out before any new one comes in, and undo it all if one move fails."""
        record, new = _read_record(self.folder), sorted(os.listdir(draft))
        replaced = [name for name in new if (self.folder / name).exists()]
        for name in replaced:
            shutil.copymode(self.folder / name, draft / name)
        old = (replaced if len(self.names) > 1 else []) + self._find_outdated(record, new)
        is_kept = self.starts_anew and record.pop(_CURATED, "") and TAXONOMY_FILE in old
        if self.is_recorded:
            record = {name: checksum for name, checksum in record.items() if name not in old}
            record |= {name: _checksum(draft / name) for name in new}
            record |= {_CURATED: "yes"} if self.curates else {}
            (draft / _RECORD).write_text(json.dumps(record), "utf-8")
            new.append(_RECORD)
        earlier = _new_folder(self.folder, "earlier")
        moves = [(self.folder / name, earlier / name) for name in old]
        moves += [(draft / name, self.folder / name) for name in new]
        with ExitStack() as undo:
            undo.callback(earlier.rmdir)  # which fails, and names it, if it still holds a file
            for source, target in moves:
                os.replace(source, target)
                undo.callback(os.rename, target, source)
            undo.pop_all()
        for folder in (draft,) if is_kept else (draft, earlier):
            shutil.rmtree(folder, ignore_errors=True)
        if is_kept:
            warnings.warn(f"The taxonomy that you had corrected is in {earlier}.", stacklevel=2)

    def _find_outdated(self, record: dict[str, str], new: list[str]) -> list[str]:
        """The files of the earlier result that no new one replaces, unless they are the user's."""
        names, outdated = {*self.names, *(record if MODEL_FILE in self.names else ())} - {*new}, []
        for path in sorted(self.folder.iterdir()):
            if path.name not in names or not path.is_file():
                continue
            is_ours = _checksum(path) == record.get(path.name) and not self._is_input(path)
            if is_ours and self.overwrite:
                outdated.append(path.name)
            else:
                warnings.warn(f"{path} stays, though it is no part of this result.", stacklevel=2)
        return outdated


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


def _read_record(folder: Path) -> dict[str, str]:
    with suppress(OSError, ValueError, TypeError):  # without it, nothing is removed
        return dict(json.loads((folder / _RECORD).read_bytes()))
    return {}


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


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
