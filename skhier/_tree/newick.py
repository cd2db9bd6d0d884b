"""The Newick format, written without recursion."""

import math
import re
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from .._input.parameters import check_integer
from .merges import LeafLayout

# No underscore here: readers turn an unquoted one into a space.
_SAFE_UNQUOTED = re.compile(r"[A-Za-z0-9.\-]+")
_LINE_BREAK = re.compile(r"\r\n?|\n")
# Biopython takes an unpaired backslash to escape the quote after it, and reads on into the tree.
_ESCAPES_QUOTE = re.compile(r"(?<!\\)(?:\\\\)*\\(?='|\Z)")


def format_newick(
    children: np.ndarray,
    heights: np.ndarray,
    layout: LeafLayout,
    names: Sequence[str] | None,
    branch_names: Mapping[int, str],
    support: ArrayLike | None,
) -> str:
    """Return the tree as one line, each branch as long as the drop from its parent."""
    n = len(children) + 1
    for node in branch_names:
        check_integer("Each key of branch_names", node, n, 2 * n - 2)
    support = np.full(n - 1, np.nan) if support is None else np.asarray(support, np.float64)
    if support.shape != (n - 1,):
        raise ValueError(f"support needs one value per merge, {n - 1}; got {support.shape}.")
    lengths = np.zeros(2 * n - 1)
    lengths[children] = heights[:, None] - np.pad(heights, (n, 0))[children]

    labels = map(str, range(n)) if names is None else map(_quoted, names)
    brackets = np.bincount(layout.starts[n:], minlength=n)[layout.starts[:n]]
    texts = [
        f",{'(' * opened}{label}:{length!r}"
        for opened, label, length in zip(
            brackets.tolist(), labels, lengths[:n].tolist(), strict=True
        )
    ]
    for node, value in enumerate(support.tolist(), n):
        label = _quoted(str(branch_names[node])) if node in branch_names else ""
        length = f":{float(lengths[node])!r}" if node < 2 * n - 2 else ""
        if math.isnan(value):
            texts.append(f"){label}{length}")
        elif branch_names:  # a node has one label, so the support moves to a comment
            texts.append(f"){label}{length}[&&NHX:B={value:.4g}]")
        else:
            texts.append(f"){value:.4g}{length}")
    # A node is written where its run of leaves ends, after its descendants that end there too.
    postorder = np.argsort(layout.starts + layout.sizes, kind="stable")
    return "".join([texts[node] for node in postorder.tolist()]).removeprefix(",") + ";\n"


def _quoted(name: str) -> str:
    if _SAFE_UNQUOTED.fullmatch(name):
        return name
    name = _ESCAPES_QUOTE.sub(r"\g<0>\\", _LINE_BREAK.sub(" ", name))
    return "'" + name.replace("'", "''") + "'"
