"""What the benchmark scripts share: arguments, data, timing, and the tables of the docs."""

import argparse
import gzip
import multiprocessing
import re
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

PAGES = Path(__file__).parents[2] / "docs" / "benchmarks"
SEEDS = (0, 1, 2)
FASHION = Path("/usr/share/datasets/fashion-mnist")  # from Debian's dataset-fashion-mnist


def parse_arguments(description: str | None, parts: Iterable[str]) -> argparse.Namespace:
    """Return ``data`` (the folder of .npz files) and ``only`` (the parts to run)."""
    parts = list(parts)
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="folder of .npz files with view_0, view_1, ..., y")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts, help="parts to run")
    return parser.parse_args()


def load_set(folder: Path, name: str) -> tuple[list[np.ndarray], np.ndarray]:
    """Return the views and labels of one set."""
    with np.load(folder / f"{name}.npz") as stored:
        n_views = sum(re.fullmatch(r"view_\d+", key) is not None for key in stored.files)
        return [stored[f"view_{v}"] for v in range(n_views)], stored["y"]


def fashion_mnist(n_components: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the principal components of all 70,000 images, and their classes."""
    from sklearn.decomposition import PCA

    def read(name: str, header: int) -> np.ndarray:
        files = (FASHION / f"{part}-{name}-ubyte.gz" for part in ("train", "t10k"))
        return np.frombuffer(
            b"".join(gzip.decompress(f.read_bytes())[header:] for f in files), "u1"
        )

    pixels = read("images-idx3", 16).reshape(-1, 784).astype(np.float32)
    components = PCA(n_components, svd_solver="covariance_eigh").fit_transform(pixels)
    return components, read("labels-idx1", 8)


def in_child(work: Callable[..., Any], *args: Any) -> Any:
    """Return the result of the call in a fresh process, which has imported only the script."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
        return child.submit(work, *args).result()


def peak_gigabytes() -> float:
    """Return the most memory that this process has held. Linux only."""
    # getrusage would report the parent's peak, which a child inherits.
    status = Path("/proc/self/status").read_text(encoding="utf-8")
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e9


def timed(work: Callable[..., Any], *args: Any, **kwargs: Any) -> tuple[Any, float]:
    """Return the result of the call and its wall-clock seconds."""
    start = time.perf_counter()
    result = work(*args, **kwargs)
    return result, time.perf_counter() - start


def write_table(name: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print a table and put it between ``<!-- name -->`` and ``<!-- /name -->`` in the docs."""
    lines = [header, ["---"] * len(header), *rows]
    table = "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
    print(table, end="\n\n", flush=True)
    opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
    for page in PAGES.glob("*.md"):
        before, found, rest = page.read_text(encoding="utf-8").partition(opening)
        if found and closing in rest:
            after = rest.partition(closing)[2]
            page.write_text(f"{before}{opening}\n{table}\n{closing}{after}", encoding="utf-8")
            return
    raise SystemExit(f"No page in {PAGES} has the markers {opening} and {closing}.")
