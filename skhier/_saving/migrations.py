"""Bring a model that an earlier release stored, in a file or a pickle, up to date."""

import inspect
from typing import Any

from sklearn.base import BaseEstimator

from .stored import PARAMETER_UPGRADES, UPGRADES

FORMAT_VERSION = 3


def upgrade_parameters(kind: str, parameters: dict[str, Any], version: int) -> dict[str, Any]:
    """Change an estimator's stored parameters, in place, to those that it takes today."""
    for old in range(version, FORMAT_VERSION):
        if (old, kind) in PARAMETER_UPGRADES:
            PARAMETER_UPGRADES[old, kind](parameters)
    return parameters


def upgrade(model: BaseEstimator, version: int) -> None:
    """Give ``model`` the defaults of newer parameters, and the fitted attributes of today."""
    state = vars(model)
    for cls in type(model).__mro__:  # a user's subclass stores what its base does
        if not cls.__module__.startswith("skhier."):
            continue
        upgrade_parameters(cls.__name__, state, version)
        for name, parameter in inspect.signature(cls).parameters.items():
            if parameter.default is not parameter.empty:
                state.setdefault(name, parameter.default)
        for old in range(version, FORMAT_VERSION):
            if "n_features_in_" in state and (old, cls.__name__) in UPGRADES:
                UPGRADES[old, cls.__name__](state)


class VersionedEstimator(BaseEstimator):
    """An estimator whose pickles say which format they hold, and are upgraded as files are."""

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_format_version": FORMAT_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        version = state.pop("_format_version", 1)
        if version > FORMAT_VERSION:
            raise ValueError(f"This pickle has the newer format {version}. Upgrade skhier.")
        super().__setstate__(state)
        upgrade(self, version)
