"""The rows and columns that well-known programs add to a table, and that are no data."""

import re

import numpy as np
import pandas as pd

from ._grid import Grid
from ._messages import listing, warn
from ._names import squeeze
from ._numbers import COMMA, OPEN_COMMA, TEXT
from ._source import Request

_TALLIES = {  # of the reads that belong to no gene, by HTSeq and by STAR
    *("__no_feature", "__ambiguous", "__too_low_aQual", "__not_aligned", "__alignment_not_unique"),
    *("N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"),
}
_TALLIES |= {f"X{name}" for name in _TALLIES}  # as R spells them in a header
_CHROMOSOMES = {"chr", "chrom", "chromosome", "seqnames"}
_LENGTHS = r"(gene|transcript|eff(ective)?)?length"
_PLACES = "|".join([*_CHROMOSOMES, "(chrom)?(start|end)|stop|strand|width", _LENGTHS])
_QUALTRICS = (
    r"(start|end|recorded)date|status|ipaddress|progress|duration\(inseconds\)|finished"
    r"|recipient\w+|external(data)?reference|location\w+tude|distributionchannel|userlanguage"
)


def find_tallies(table: Grid) -> np.ndarray:
    """Mark the rows that count the reads of no gene."""
    return pd.Index(table.cells[:, (table.kinds[-1] == TEXT).argmax()], object).isin(_TALLIES)


def set_aside(table: Grid, request: Request) -> list[str]:
    """Return the columns that are tallies, the places of genes, or a survey's records."""
    words, pattern = {*map(squeeze, table.columns)}, _LENGTHS if request.transpose else "(?!)"
    if words & _CHROMOSOMES and (request.transpose or "geneid" in words):
        pattern = _PLACES
    if "responseid" in words:
        pattern = _QUALTRICS
        if request.decimal != "," and table.separator != ";":  # 4,6 is two ticked options
            table.kinds[np.isin(table.kinds, (COMMA, OPEN_COMMA))] = TEXT
    found = [t for t in table.columns if t in _TALLIES or re.fullmatch(pattern, squeeze(t))]
    stated = {*request.keep, *request.drop, *(request.mixed or ()), *request.wanted.values()}
    if found := [title for title in found if title not in stated]:
        warn(f"{table.origin}: {listing(found)} is no measurement, and is left out. See keep=.")
    return found
