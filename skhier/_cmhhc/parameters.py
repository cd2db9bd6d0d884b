"""CMHHC's parameters, checked and with each "auto" resolved for the data at hand."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from .._input.parameters import check_integer, check_option, check_real
from .._input.scaling import KINDS
from .._input.views import Views
from .fusion import MOST_LEARNED_ROWS
from .settings import AlignmentSettings, FineTuneSettings, FusionSettings, MiningSettings

if TYPE_CHECKING:
    from .estimator import CMHHC

_MOST_VIEWS = 64
_MOST_COMPONENT_VALUES = 2**33  # 32 GiB
_LOWEST_INTEGERS = {
    "n_neighbors": 1,
    "latent_size": 1,
    "pretrain_steps": 0,
    "finetune_steps": 0,
    "n_init": 1,
}
_LOWEST_UNLESS_AUTO = {
    "k_pos": 1,
    "k_neg": 1,
    "metric_size": 1,
    "align_steps": 0,
    "disk_steps": 0,
    "batch_size": 2,
}


def check_parameters(model: CMHHC) -> None:
    """Raise for the first parameter that is out of range."""
    for name, lowest in _LOWEST_INTEGERS.items():
        check_integer(name, getattr(model, name), lowest)
    for name in ("tau", "tau_c", "learning_rate", "finetune_learning_rate", "disk_learning_rate"):
        check_real(name, getattr(model, name), 0, ends="()")
    if model.n_jobs is not None and (not isinstance(model.n_jobs, Integral) or model.n_jobs == 0):
        raise ValueError(f"n_jobs must be None or a non-zero integer; got {model.n_jobs!r}.")
    check_real("margin", model.margin, 0)
    check_real("smoothing", model.smoothing, 0, 1)
    check_option("negatives", model.negatives, ("relaxed", "strict"))
    check_option("disk_init", model.disk_init, ("tree", "random"))
    for name, lowest in _LOWEST_UNLESS_AUTO.items():
        if not _is_auto(getattr(model, name)):
            check_integer(f"{name}, unless it is 'auto',", getattr(model, name), lowest)
    if not _is_auto(model.noise):
        check_real("noise, unless it is 'auto',", model.noise, 0)
    if not _is_auto(model.hidden_sizes):
        _check_entries("hidden_sizes", model.hidden_sizes, check_integer, 1)
    _check_entries("head_sizes", model.head_sizes, check_integer, 1)
    if len(model.head_sizes) == 0:
        raise ValueError("head_sizes needs at least one layer.")
    _check_shares("loss_weights", model.loss_weights, 3)
    _check_shares("fusion", model.fusion, 3)
    if model.device not in ("auto", "cpu"):
        from .._device import resolve_device

        resolve_device(model.device)


def check_limits(model: CMHHC, views: Views) -> None:
    """Raise if the shape of the views is past a limit."""
    if not _is_auto(model.n_components):
        check_integer("n_components, unless it is 'auto',", model.n_components, 1)
    if len(views.arrays) > _MOST_VIEWS:
        raise ValueError(f"CMHHC takes at most {_MOST_VIEWS} views; got {len(views.arrays)}.")
    n_values = (
        len(views.arrays)
        * len(views)
        * min(_n_components(model, len(views)), max(views.view_sizes))
    )
    if n_values > _MOST_COMPONENT_VALUES:
        raise ValueError(
            f"Views x rows x components is {n_values:,}, above the limit of "
            f"{_MOST_COMPONENT_VALUES:,}. Lower n_components, or fit on a sample."
        )


def fusion_settings(model: CMHHC, views: Views, n_distinct: int) -> FusionSettings:
    """Fewer rows are memorised sooner, so they get more noise and fewer steps."""
    n_rows = min(n_distinct, MOST_LEARNED_ROWS)
    n_steps = int(_resolve(model.align_steps, np.clip(n_rows / 8, 150, 1250)))
    alignment = AlignmentSettings(
        n_inputs=1 + int(_resolve(model.n_components, np.clip(n_rows // 4, 16, 128))),
        hidden_sizes=_hidden_sizes(model, n_steps),
        latent_size=model.latent_size,
        head_sizes=tuple(model.head_sizes),
        pretrain_steps=model.pretrain_steps,
        align_steps=n_steps,
        stop_early=_is_auto(model.align_steps),
        batch_size=int(_resolve(model.batch_size, np.clip(n_rows // 10, 128, 256))),
        learning_rate=float(model.learning_rate),
        noise=float(_resolve(model.noise, np.clip(35 / n_rows**0.5, 0.3, 1.0))),
        tau=float(model.tau),
        loss_weights={
            "reconstruction": model.loss_weights[0],
            "contrastive": model.loss_weights[1],
        },
        n_init=model.n_init,
    )
    return FusionSettings(
        scaling=_scaling(model.scaling, views.view_names),
        n_components=_n_components(model, len(views)),
        view_weights=_view_weights(model.view_weights, views),
        fusion=tuple(model.fusion),
        alignment=alignment,
        device=model.device,
    )


def mining_settings(model: CMHHC, n_mined: int) -> MiningSettings:
    """Cap the counts, so that an anchor's two neighbourhoods always leave it a negative."""
    most = (n_mined - 2) // 2
    automatic = {
        "n_neighbors": 10,
        "k_pos": np.clip(n_mined // 10, 3, 15),
        "k_neg": max(n_mined // 3, 1),
    }
    counts = []
    for name, default in automatic.items():
        count = _resolve(getattr(model, name), default)
        if count > most and count != default:
            warnings.warn(
                f"{name}={count} is too large for the {n_mined:,} distinct rows that are mined, "
                f"so {most} is used.",
                stacklevel=5,
            )
        counts.append(int(min(count, most)))
    return MiningSettings(counts[0], counts[1], counts[2], model.negatives == "strict")


def fine_tune_settings(model: CMHHC) -> FineTuneSettings:
    """Return the settings of the joint training."""
    rate, triplet_weight = float(model.finetune_learning_rate), float(model.loss_weights[2])
    return FineTuneSettings(model.finetune_steps, rate, float(model.margin), triplet_weight)


def metric_size(model: CMHHC, n_rows: int) -> int:
    """Many rows get narrower vectors, which bounds the memory and speeds up the search."""
    return int(_resolve(model.metric_size, np.clip(5_000_000 // n_rows, 48, 256)))


def disk_steps(model: CMHHC) -> int:
    """A good tree gains nothing from the disk, and a random start needs it."""
    return int(_resolve(model.disk_steps, 0 if model.disk_init == "tree" else 500))


def _hidden_sizes(model: CMHHC, n_steps: int) -> tuple[int, ...]:
    """A second layer aligns better, but only after long training."""
    if not _is_auto(model.hidden_sizes):
        return tuple(map(int, model.hidden_sizes))
    return (256,) if n_steps < 1000 else (256, 256)


def _n_components(model: CMHHC, n_rows: int) -> int:
    return int(_resolve(model.n_components, np.clip(10_000_000 // n_rows, 128, 256)))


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


def _resolve(value: Any, automatic: float) -> float:
    return automatic if _is_auto(value) else value


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def _check_entries(name: str, values: Any, check: Callable[..., None], lowest: int) -> None:
    if not isinstance(values, list | tuple | np.ndarray) or np.ndim(values) != 1:
        raise ValueError(f"{name} must be a sequence of numbers; got {values!r}.")
    for value in values:
        check(f"Each entry of {name}", value, lowest)


def _check_shares(name: str, values: Any, count: int) -> None:
    _check_entries(name, values, check_real, 0)
    if len(values) != count or not any(values):
        raise ValueError(f"{name} must hold {count} numbers, not all 0; got {values!r}.")
