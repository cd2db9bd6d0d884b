"""The estimators by their names on the command line."""

from argparse import Namespace
from typing import Any

import skhier

METHODS = {
    "cmhhc": "CMHHC",
    "hyphc": "HypHC",
    "mhc": "MHC",
    "4k-al": "QuadrupletKernelAL",
    "4-al": "QuadrupletAL",
}
COMPARISON_METHODS = ("4k-al", "4-al")


def new_estimator(method: str) -> Any:
    """The method's estimator, with its defaults."""
    return getattr(skhier, METHODS[method])()


def configure(arguments: Namespace, verbose: bool) -> Any:
    """The estimator that the arguments describe."""
    model = new_estimator(arguments.method)
    accepted = model.get_params()
    if "device" not in accepted and arguments.device not in ("auto", "cpu"):
        raise ValueError(f"--method {arguments.method} runs on the CPU only; leave out --device.")
    common = {
        "n_clusters": arguments.clusters,
        "random_state": arguments.seed,
        "device": arguments.device,
        "verbose": verbose,
    }
    model.set_params(**{name: value for name, value in common.items() if name in accepted})
    return model.set_params(**arguments.parameters)
