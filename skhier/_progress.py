"""Progress bars for ``verbose=True``."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def track(items: Iterable[Item], stage: str, verbose: bool) -> Iterable[Item]:
    """Iterate over ``items``, with one bar on standard error if ``verbose``."""
    return tqdm(items, desc=stage) if verbose else items
