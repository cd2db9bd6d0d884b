"""Which columns mean something to a reader, and how a person says their values."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

# A column is named (bill_length), or only numbered (gene_17), or has no meaning at all (PC3).
MEANINGLESS, NUMBERED, NAMED = range(3)

_NUMBERED = re.compile(r"(.*?)[\W_]*(\d{1,9})\]?")
_BARE_STEM = re.compile(
    r"(?i)|[xvdez]|(.*[\W_])?(pca?|svd|truncatedsvd|nmf|ica?|lsi|umap|t-?sne|dim(ension)?s?"
    r"|comp(onent)?s?|emb(ed(ding)?)?s?|vec(tor)?s?|latent|feat(ure)?s?|col(umn)?|var|unnamed)"
)
_UNITS = re.compile(r"(?i)\s*[(\[].*[)\]]$|[\s_.]([mck]?m|[mk]?g|lbs?|oz|ft|inch(es)?|usd|eur)$")
_WORD = re.compile(r"[\s_.]+|(?<=[a-z])(?=[A-Z][a-z])")
# What people say in place of a low or a high value of a dimension.
_ADJECTIVES = {
    "length": ("short", "long"),
    "duration": ("short", "long"),
    "width": ("narrow", "wide"),
    "depth": ("shallow", "deep"),
    "height": ("short", "tall"),
    "thickness": ("thin", "thick"),
    "size": ("small", "large"),
    "mass": ("light", "heavy"),
    "weight": ("light", "heavy"),
    "age": ("young", "old"),
}
_YES, _NO = {"true", "yes", "y", "t", "1"}, {"false", "no", "n", "f", "0"}
_DEGREES = {"low", "medium", "high", "small", "large", "good", "poor", "normal", "no", "other"}


def rate_legibility(names: Sequence[str], kind: str) -> np.ndarray:
    """Return MEANINGLESS, NUMBERED or NAMED for each feature of a source."""
    rates = np.array([NAMED * any(map(str.isalpha, name)) for name in names], np.int8)
    if kind in ("text", "bag of words", "categories"):
        return rates
    series: dict[str, dict[int, int]] = defaultdict(dict)  # by stem, each place's number
    for place, name in enumerate(names):
        if found := _NUMBERED.fullmatch(name):
            series[found[1]][place] = int(found[2])
    for stem, numbers in series.items():
        # Genes such as CD4 or PC3 are no series: their numbers start anywhere, or skip many.
        places, is_counted = list(numbers), min(numbers.values()) <= 1 < len(numbers)
        fills_view = len(places) > len(names) / 2
        is_bare = _BARE_STEM.fullmatch(stem) or (kind == "embedding" and len(stem) < 2)
        if (is_bare and (is_counted or fills_view)) or names[places[0]].endswith("]"):
            rates[places] = MEANINGLESS
        elif fills_view and is_counted and max(numbers.values()) <= len(numbers):
            rates[places] = NUMBERED
    return rates


def say_number(column: str, is_high: bool, from_table: bool) -> str:
    """Return "short bill" for a low ``bill_length_mm``, and "low CD4" for a low ``CD4``."""
    words = _split_name(column)
    for place, word in enumerate(words):
        if adjectives := _ADJECTIVES.get(word.lower()):
            rest = [other for other in words[:place] + words[place + 1 :] if other != "of"]
            return " ".join([adjectives[is_high], *rest])
    if from_table:
        return " ".join(["high" if is_high else "low", *words])
    return column if is_high else f"low {column}"


def say_flag(column: str, is_on: bool, from_table: bool) -> str:
    """Return "feathers" or "no feathers", and "not smoker" for ``is_smoker``."""
    words = _split_name(column) if from_table else [column]
    verb = words.pop(0).lower() if len(words) > 1 and words[0].lower() in ("is", "has") else ""
    return " ".join(words if is_on else ["not" if verb == "is" else "no", *words])


def say_category(column: str, value: str, others: Sequence[str], is_shared: bool) -> str:
    """Return "female", "island Dream" or "high risk". ``others`` are the column's values.

    A value that ``is_shared`` with another column, or is no plain word, needs its column's name.
    """
    if {other.lower() for other in others} <= _YES | _NO:
        return say_flag(column, value.lower() in _YES, True)
    name = " ".join(_split_name(column))
    if value.lower() in _DEGREES:
        return f"{value.lower()} {name}"
    is_plain = len(value) > 2 and value.islower() and not re.search(r"\d|^(none|unknown)$", value)
    return value if is_plain and not is_shared else f"{name} {value}"


def say_range(column: str, low: float, high: float, is_date: bool) -> str:
    """Return "year 2007 to 2008", with as few digits as tell the two ends apart."""
    if is_date:
        unit = "Y" if high - low > 730 else "M" if high - low > 60 else "D"
        ends = [str(np.datetime64(int(end), "D").astype(f"M8[{unit}]")) for end in (low, high)]
    elif high > low and (low % 1 or high % 1):
        digits = 1 - int(np.floor(np.log10(high - low)))
        ends = [f"{round(end, digits):.12g}" for end in (low, high)]
    else:
        ends = [f"{end:.12g}" for end in (low, high)]
    return " ".join([*_WORD.split(column), " to ".join(dict.fromkeys(ends))])


def _split_name(column: str) -> list[str]:
    """Return the words of a column's name, without its unit."""
    return [word for word in _WORD.split(_UNITS.sub("", column)) if word] or [column]
