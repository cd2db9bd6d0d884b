"""Check CMHHC's parameters, pick the route, and resolve each "auto" for the data at hand."""

import warnings
from collections.abc import Callable, Mapping
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from .._input.parameters import check_integer, check_option, check_real
from .._input.views import Views
from .._reduction.scaling import KINDS
from .fast import FAST
from .paper.stages import PAPER
from .route import MOST_MINED_ROWS, Settings

ROUTES = {"fast": FAST, "paper": PAPER}

_MOST_VIEWS = 64
_MOST_COMPONENT_VALUES = 2**33  # 32 GiB
# These have a value of their own on both routes. All others are "auto" until they are given.
_PLAIN_DEFAULTS = {"tau": 0.5, "n_init": 1}
# On the fast route, only the alignment of several views reads these.
_ABOUT_ALIGNMENT = {
    *("tau", "fusion", "hidden_sizes", "latent_size", "head_sizes", "noise"),
    *("align_steps", "batch_size", "learning_rate", "n_init"),
}


def _check_sizes(name: str, values: Any, fewest: int = 0) -> None:
    _check_entries(name, values, check_integer, 1)
    if len(values) < fewest:
        raise ValueError(f"{name} needs at least one layer.")


def _check_shares(name: str, values: Any, count: int = 3) -> None:
    _check_entries(name, values, check_real, 0)
    if len(values) != count or not any(values):
        raise ValueError(f"{name} must hold {count} numbers, not all 0; got {values!r}.")


def _check_entries(name: str, values: Any, check: Callable[..., None], lowest: int) -> None:
    if not isinstance(values, list | tuple | np.ndarray) or np.ndim(values) != 1:
        raise ValueError(f"{name} must be a sequence of numbers; got {values!r}.")
    for value in values:
        check(f"Each entry of {name}", value, lowest)


_RANGES: dict[Callable[[str, Any], None], str] = {
    partial(check_integer, low=0): "pretrain_steps align_steps finetune_steps disk_steps",
    partial(check_integer, low=1): "n_neighbors k_pos k_neg n_init",
    partial(check_integer, low=1): "n_components latent_size metric_size",
    partial(check_integer, low=2): "batch_size",
    partial(check_real, low=0): "margin noise",
    partial(check_real, low=0, ends="()"): "tau tau_c",
    partial(
        check_real, low=0, ends="()"
    ): "learning_rate finetune_learning_rate disk_learning_rate",
    partial(check_option, options=("relaxed", "strict")): "negatives",
    partial(check_option, options=("tree", "random")): "disk_init",
    partial(_check_sizes, fewest=1): "head_sizes",
    _check_sizes: "hidden_sizes",
    _check_shares: "loss_weights fusion",
}


def check_parameters(parameters: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Return the name of the route, and the settings for it that the user gave."""
    check_option("method", parameters["method"], ("auto", *ROUTES))
    if (n_jobs := parameters["n_jobs"]) is not None and not (
        isinstance(n_jobs, Integral) and n_jobs
    ):
        raise ValueError(f"n_jobs must be None or a non-zero integer; got {n_jobs!r}.")
    if parameters["device"] not in ("auto", "cpu"):
        from .._device import resolve_device

        resolve_device(parameters["device"])
    given = {}
    for check, names in _RANGES.items():
        for name in names.split():
            if name in _PLAIN_DEFAULTS or not _is_auto(parameters[name]):
                check(name, value := parameters[name])
                value = np.array(value).tolist()  # plain types, which compare and cache alike
                if value != _PLAIN_DEFAULTS.get(name):
                    given[name] = tuple(value) if isinstance(value, list) else value
    return _pick_route(parameters["method"], given), given


def check_limits(parameters: dict[str, Any], views: Views) -> None:
    """Raise if the shape of the views is past a limit."""
    method, given = check_parameters(parameters)
    if len(views.arrays) > _MOST_VIEWS:
        raise ValueError(f"CMHHC takes at most {_MOST_VIEWS} views; got {len(views.arrays)}.")
    width = (ROUTES[method].automatic(len(views), len(views), given) | given)["n_components"]
    n_values = len(views.arrays) * len(views) * min(width, max(views.view_sizes))
    if n_values > _MOST_COMPONENT_VALUES:
        raise ValueError(
            f"Views x rows x components is {n_values:,}, above the limit of "
            f"{_MOST_COMPONENT_VALUES:,}. Lower n_components, or fit on a sample."
        )


def resolve_settings(parameters: dict[str, Any], views: Views, n_distinct: int) -> Settings:
    """Return every parameter's value for this fit, and under ``given`` those that the user set."""
    method, given = check_parameters(parameters)
    values = parameters | ROUTES[method].automatic(len(views), n_distinct, given) | given
    n_mined = min(n_distinct, MOST_MINED_ROWS)
    most = (n_mined - 2) // 2  # so that an anchor's two neighbourhoods always leave it a negative
    for name in ("n_neighbors", "k_pos", "k_neg"):
        if given.get(name, 0) > most:
            warnings.warn(
                f"{name}={given[name]} is too large for the {n_mined:,} distinct rows that are "
                f"mined, so {most} is used.",
                stacklevel=4,
            )
        values[name] = int(np.clip(values[name], 1, most))
    values["scaling"] = _scaling(values["scaling"], views.view_names)
    values["view_weights"] = _view_weights(values["view_weights"], views)
    return Settings(**values | {"method": method, "given": given})


def warn_of_idle_settings(settings: Settings, view_weights: np.ndarray) -> None:
    """Name the settings that had no effect, because there were no two views to align."""
    idle = _ABOUT_ALIGNMENT if settings.method == "fast" else {"tau"}
    if np.count_nonzero(view_weights) < 2 and (names := sorted(idle & settings.given.keys())):
        warnings.warn(
            f"Only one view counts in this fit, so nothing is aligned, and {', '.join(names)} "
            "had no effect.",
            stacklevel=4,
        )


def _pick_route(method: str, given: dict[str, Any]) -> str:
    """Return the first route that the method allows and that heeds every given setting."""
    objections = []
    for name in ROUTES if method == "auto" else [method]:
        read = ROUTES[name].automatic(100, 100, {}) | _PLAIN_DEFAULTS
        implied = ROUTES[name].implied
        unread = [f"{k}={v!r}" for k, v in given.items() if k not in read and v != implied.get(k)]
        if not unread:
            return name
        objections.append(f"method={name!r} does not read {', '.join(unread)}")
    advice = "Leave out the one or the other" if method == "auto" else "Change or omit method"
    raise ValueError(f"{', and '.join(objections)}. {advice}.")


def _scaling(given: Any, names: tuple[str, ...]) -> tuple[str, ...]:
    if isinstance(given, Mapping):
        if not set(given) <= set(names):
            raise ValueError(f"scaling names {list(given)}, but the views are {list(names)}.")
        given = [given.get(name, "auto") for name in names]
    kinds = tuple(given) if isinstance(given, list | tuple) else (given,) * len(names)
    if len(kinds) != len(names):
        raise ValueError(f"scaling has {len(kinds)} entries for {len(names)} views.")
    for kind in kinds:
        check_option("scaling", kind, ("auto", *KINDS))
    return kinds


def _view_weights(given: Any, views: Views) -> tuple[float, ...] | None:
    """Return the user's weights in the order of the views, scaled so that the largest is 1."""
    if _is_auto(given):
        return None
    if isinstance(given, Mapping):
        if set(given) != set(views.view_names):
            raise ValueError(
                f"view_weights names {list(given)}, but the views are {list(views.view_names)}."
            )
        given = [given[name] for name in views.view_names]
    _check_shares("view_weights", given, len(views.arrays))
    if views.mask is not None and not (seen := views.mask @ np.array(given) > 0).all():
        raise ValueError(
            f"view_weights gives 0 to every view that row {seen.argmin()} has, so nothing can "
            f"place it ({np.count_nonzero(~seen)} such rows). Raise a weight, or drop those rows."
        )
    return tuple(float(weight / max(given)) for weight in given)


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"
