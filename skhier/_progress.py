"""Progress bars for ``verbose=True``."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def track(items: Iterable[Item], stage: str, verbose: bool) -> Iterable[Item]:
    """Iterate over ``items``, with one bar on standard error if ``verbose``."""
    return tqdm(items, desc=stage) if verbose else items


@contextmanager
def announce(stage: str, verbose: bool) -> Iterator[None]:
    """Show a bar for a stage that has no steps to count."""
    for _ in track([stage], stage, verbose):
        yield
