"""Read numbers and dates as people write them: ``58 kg``, ``USD 1,110``, ``31 May 2024``."""

import math
import warnings
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pandas as pd
import regex

# A column may mix the units of one family. The last holds the multiples, as in $1.2M.
_FAMILIES = (
    {"mg": 1e-3, "g": 1, "kg": 1e3, "t": 1e6, "oz": 28.349523125, "lb": 453.59237},
    {"µm": 1e-3, "mm": 1, "cm": 10, "m": 1e3, "km": 1e6, "in": 25.4, "ft": 304.8, "mi": 1609344},
    {"ml": 1, "cl": 10, "dl": 100, "l": 1e3},
    {"ms": 1e-3, "s": 1, "min": 60, "m": 60, "h": 3600, "day": 86400, "week": 604800},
    {"day": 1, "week": 7, "month": 365.25 / 12, "year": 365.25},
    {"kb": 1, "mb": 1e3, "gb": 1e6, "tb": 1e9},
    {"": 1, "k": 1e3, "m": 1e6, "million": 1e6, "b": 1e9, "bn": 1e9, "billion": 1e9},
)
_SHORT = {"sec": "s", "second": "s", "minute": "min", "hr": "h", "hour": "h", "yr": "year"}
_SHORT |= {"gram": "g", "inch": "in", "inche": "in", '"': "in", "feet": "ft", "'": "ft"}

_CURRENCY = (
    r"[A-Z]{0,2}\p{Sc}|Rs\.?|kr\.?|USD|EUR|GBP|JPY|CNY|RMB|CHF|CAD|AUD|NZD|INR|BRL|MXN|RUB|KRW"
    r"|SEK|NOK|DKK|PLN|CZK|HUF|TRY|ZAR|SGD|HKD|AED|THB|IDR"
)
_GROUPED = r"\d{1,3}(?:(?:,\d\d)*,\d{3}|['\u2019\s]\d{3})+(?:\.\d+)?(?!\d)"
_UNIT = r"[\p{L}\p{Sc}%°'\"/](?:[\p{L}\p{M}²³]|/\d*|(?<=m)[23](?!\d)){0,11}[.,]?"
_QUANTITY = regex.compile(
    rf"[~<>≈≤≥]?\s*(?<sign>[-+\u2212(])?(?:(?<currency>{_CURRENCY})\s*)?(?<sign>[-\u2212])?"
    rf"(?:(?<number>{_GROUPED}|(?>\d*\.?\d+(?:[eE][-+]?\d+)?))"
    rf"\s*(?<unit>(?>{_UNIT}(?: {_UNIT}){{0,2}})|)\s*){{1,3}}\)?"
)
_CLOCK = regex.compile(r"(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")
_SWAP_MARKS = str.maketrans(",.", ".,")
_DECIMAL_COMMA = regex.compile(r"\d,(\d\d?|\d{4,})(?![\d,])|\b0,\d|\.\d{3}([.,]\d|\s*€)")
_DECIMAL_POINT = regex.compile(r"\d\.(\d\d?|\d{4,})(?![\d.])|\b0\.\d|,\d{3}[.,]\d")

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE = regex.compile(
    r"\d{4}[-/.年]\d\d?[-/.月]\d\d?|\d{4}-(0\d|1[0-2])$|\d\d?([-/])\d\d?\2\d\d|\d\d?\.\d\d?\.\d{4}"
    rf"|\d\d\.\d\d\.\d\d\b|(?=.{{6,40}}$)(?=.*(\d{{4}}|\d\D+\d\d)).*(?<!\p{{L}}){_MONTH}",
    regex.IGNORECASE,
)
_YEAR_LAST = regex.compile(r"(\d\d?)([-/.])(\d\d?)\2\d\d")
_EAST_ASIAN_DATE = str.maketrans({"年": "-", "月": "-", "日": ""})


def find_notation(cells: Sequence[str]) -> tuple[str, bool]:
    """Return the most common unit of these numbers, and whether they have a decimal comma."""
    commas, points = (
        sum(map(bool, map(m.search, cells))) for m in (_DECIMAL_COMMA, _DECIMAL_POINT)
    )
    found = filter(None, (_match(cell, commas > points) for cell in cells))
    units = Counter(_unit_of(match) for match in found)
    return next((unit for unit, _ in units.most_common(1)), ""), commas > points


def parse_numbers(cells: Sequence[str], unit: str, decimal_comma: bool) -> np.ndarray:
    """Return the cells' values in that unit, with NaN where there is none."""
    return np.array([_parse_number(cell, unit, decimal_comma) for cell in cells], np.float64)


def look_like_dates(cells: Sequence[str]) -> np.ndarray:
    """Return which cells are dates beyond doubt. A parser would also accept "5" or "March"."""
    shaped = [cell if _DATE.match(cell) else "" for cell in cells]
    return ~np.isnat(parse_dates(shaped, False))


def is_day_first(cells: Sequence[str]) -> bool:
    """Whether dates such as 03/02/2024 start with the day. Any day above 12 settles it."""
    found = list(filter(None, map(_YEAR_LAST.match, cells)))
    first, second = (np.array([int(match[part]) for match in found]) for part in (1, 3))
    if lead := np.count_nonzero(first > 12) - np.count_nonzero(second > 12):
        return bool(lead > 0)
    # The first of each month is likelier than early January, and dots are not American.
    return bool(found) and bool(found[0][2] == "." or first.max() == 1 < second.max())


def parse_dates(cells: Sequence[str], day_first: bool) -> np.ndarray:
    """Return the cells' moments in UTC, with NaT where there is none."""
    texts = pd.Index([cell.translate(_EAST_ASIAN_DATE) for cell in cells], dtype=object)
    # pandas would also take the day first in 2024-02-03.
    turned = np.array([day_first and bool(_YEAR_LAST.match(text)) for text in texts], bool)
    dates = np.empty(len(texts), "datetime64[us]")
    with warnings.catch_warnings(action="ignore"):  # of zones such as EST, which are taken as UTC
        for rows, first in ((turned, True), (~turned, False)):
            found = pd.to_datetime(texts[rows], "coerce", first, utc=True, format="mixed")
            dates[rows] = found.tz_localize(None)
    return dates


def _match(cell: str, decimal_comma: bool) -> regex.Match[str] | None:
    if clock := _CLOCK.fullmatch(cell):
        cell, decimal_comma = "{} h {} min {} s".format(*clock.groups("0")), False
    return _QUANTITY.fullmatch(cell.translate(_SWAP_MARKS) if decimal_comma else cell)


def _unit_of(match: regex.Match[str]) -> str:
    unit = match.captures("unit")[0]
    return match["currency"] if match["currency"] and not unit.startswith("/") else unit


def _parse_number(cell: str, unit: str, decimal_comma: bool) -> float:
    if not (match := _match(cell, decimal_comma)):
        return math.nan
    numbers, units = match.captures("number"), match.captures("unit")
    if len(units) > 1 and not all(units[:-1]):  # a part without a unit, unlike 5 ft 11 in
        return math.nan
    total = sum(
        float(regex.sub(r"[,'\u2019\s]", "", number)) * _ratio(_plain(own), _plain(unit))
        for number, own in zip(numbers, units, strict=True)
        if own or len(units) == 1
    )
    return -total if match["sign"] in ("-", "\u2212", "(") else total


@lru_cache
def _plain(unit: str) -> str:
    """Return one spelling of a unit, and none for money and percentages."""
    if regex.fullmatch(f"{_CURRENCY}|%", unit):
        return ""
    unit = regex.sub(r"(?<=\w\w)s\b|[.,]| ago$| old$", "", unit.lower())
    return _SHORT.get(unit, unit)


def _ratio(unit: str, target: str) -> float:
    if unit in (target, ""):
        return 1.0
    return next((f[unit] / f[target] for f in _FAMILIES if unit in f and target in f), math.nan)
