"""Checks of scalar arguments, and the one reading of ``random_state``."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

Seed = int | np.random.RandomState | np.random.Generator | None


def check_integer(name: str, value: Any, low: int, high: int | None = None) -> None:
    """Raise unless ``value`` is a whole number from ``low`` to ``high``."""
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not whole or value < low or (high is not None and value > high):
        span = f"of at least {low}" if high is None else f"from {low} to {high}"
        raise ValueError(f"{name} must be an integer {span}; got {value!r}.")


def check_integer_or_auto(name: str, value: Any, low: int, high: int | None = None) -> int | None:
    """Return the whole number from ``low`` to ``high``, or None for "auto"."""
    if isinstance(value, str) and value == "auto":
        return None
    check_integer(f"{name}, unless it is 'auto',", value, low, high)
    return int(value)


def check_real(
    name: str, value: Any, low: float, high: float = math.inf, *, ends: str = "[)"
) -> None:
    """Raise unless ``value`` lies in the interval whose brackets are ``ends``."""
    number = isinstance(value, Real) and not isinstance(value, bool)
    if not (
        number
        and (value >= low if ends[0] == "[" else value > low)
        and (value <= high if ends[1] == "]" else value < high)
    ):
        raise ValueError(
            f"{name} must be a number in {ends[0]}{low:g}, {high:g}{ends[1]}; got {value!r}."
        )


def check_option(name: str, value: Any, options: Sequence[str]) -> None:
    """Raise unless ``value`` is one of ``options``."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}; got {value!r}.")


def make_generator(random_state: Seed) -> np.random.Generator:
    """Return a private generator. ``None`` takes fresh entropy, never NumPy's global state."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31 - 1, size=4))
    if random_state is not None and not isinstance(random_state, np.random.Generator):
        check_integer("random_state", random_state, 0)
    return np.random.default_rng(random_state)
