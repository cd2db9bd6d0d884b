"""Output that appears whole or not at all, and never in the place of something else unasked."""

import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Output:
    """The files that a command will write into one folder."""

    folder: Path
    names: Sequence[str]
    overwrite: bool
    inputs: Sequence[Path] = ()

    def check(self) -> None:
        """Raise now what would stop the files from being written later. Nothing is created."""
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
        try:
            tempfile.TemporaryFile(dir=nearest).close()
        except OSError as error:
            raise OSError(f"Cannot write to {nearest}: {error.strerror}.") from error

    @contextmanager
    def drafts(self, precious: str | None = None) -> Iterator[Path]:
        """Yield a folder to write into, whose files then move into place together.

        After a failure the drafts vanish, except the one called ``precious``.
        """
        self.folder.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(prefix="unfinished-", dir=self.folder))
        try:
            yield draft
            self.check()  # another run may have written here meanwhile
            with _ignoring_ctrl_c():
                for name in sorted(self.names, key=lambda name: name == precious):
                    if (draft / name).exists():
                        os.replace(draft / name, self.folder / name)
                    else:  # an earlier run's file would pass for this run's
                        (self.folder / name).unlink(missing_ok=True)
                draft.rmdir()
        except BaseException as error:
            if precious is None or not (draft / precious).exists():
                shutil.rmtree(draft, ignore_errors=True)
            else:
                for name in set(self.names) - {precious}:
                    (draft / name).unlink(missing_ok=True)
                error.add_note(f"The fit is kept in {draft / precious}, for skhier cut and plot.")
            raise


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
