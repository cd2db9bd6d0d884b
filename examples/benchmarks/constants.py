"""What each constant of the default route decides: the change in purity at half and at double."""

import ast
import copy
import inspect
import sys
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from itertools import product
from unittest import mock

import joblib
import numpy as np
from harness import parse_arguments, write_table
from hierarchies import load
from measures import CHOOSING
from suite import PAPER_SETS, over_grid, purity, remember

from skhier import CMHHC
from skhier._cmhhc.torch import alignment
from skhier._cmhhc.torch.alignment import align_views

# The modules that each cached stage reads first, and last those of the stages that are not cached.
MODULES = {
    "_reduce": ["_input.kinds", "_reduction.scaling", "_reduction.components"],
    "weigh_components": ["_cmhhc.structure", "_reduction.spheres"],
    "fuse_views": [
        *("_cmhhc.idle", "_cmhhc.agreement", "_cmhhc.fusion"),
        *("_cmhhc.torch.networks", "_cmhhc.torch.minibatches", "_cmhhc.torch.descent"),
    ],
    "learn_metric": ["_cmhhc.metric"],
    "link": ["_cmhhc.prototypes", "_tree.coarsening", "_cmhhc.linkage", "_cmhhc.separation"],
}
NOTICEABLE = 0.5


class EarlierStages:
    """A ``memory`` that recalls the stages before the changed one, from the unchanged fit."""

    def __init__(self):
        self.results, self.recalled = {}, []

    def cache(self, function, ignore):
        def call(key, stage, arguments):
            if key[1] in self.recalled:
                return copy.deepcopy(self.results[key[1]])
            result = function(key, stage, arguments)
            self.results.setdefault(key[1], copy.deepcopy(result))
            return result

        return call


def constants_of(module):
    """The names of the numbers, and pairs of bounds, that the module itself sets."""
    module = import_module(f"skhier.{module}")
    assignments = (n for n in ast.parse(inspect.getsource(module)).body if type(n) is ast.Assign)
    names = (n.id for a in assignments for n in ast.walk(a.targets[0]) if type(n) is ast.Name)
    values = {name: vars(module)[name] for name in names}
    return {k: v for k, v in values.items() if np.issubdtype(np.asarray(v).dtype, np.number)}


def changed(owner, name, new):
    """A context in which the constant has the new value, also in the modules that import it."""
    stack, owner = ExitStack(), import_module(f"skhier.{owner}")
    modules = [module for title, module in sys.modules.items() if title.startswith("skhier.")]
    for module in [owner] if name.startswith("_") else modules:
        if name in vars(module):
            stack.enter_context(mock.patch.object(module, name, new))
    return stack


def align_once(trained, *arguments):
    """Training takes most of the time, and most constants leave its input as it was."""
    if (key := joblib.hash(arguments)) not in trained:
        trained[key] = align_views(*arguments)
    return trained[key]


@remember
def measure(folder, name):
    """The change in seed 0's purity for each constant and factor."""
    (views, y), memory, found = load(folder, name, ()), EarlierStages(), {}
    model = CMHHC(random_state=0, device="cpu", memory=memory)
    usual = purity(y, model.fit(views))
    aligning = mock.patch.object(alignment, "align_views", partial(align_once, trained := {}))
    for stage, modules in MODULES.items():
        for module in modules if len(views) > 1 or stage != "fuse_views" else ():
            for (constant, value), factor in product(constants_of(module).items(), (0.5, 2)):
                if ".torch." in module:
                    trained.clear()
                new = np.multiply(value, factor).astype(np.asarray(value).dtype).tolist()
                with changed(module, constant, new), aligning:
                    found[module, constant, factor] = purity(y, model.fit(views)) - usual
        memory.recalled.append(stage)
    return found


def sweep(folder):
    runs = {key[1]: run for key, run in over_grid(measure, [folder], PAPER_SETS + CHOOSING).items()}
    rows = []
    for module, constant in dict.fromkeys(key[:2] for key in runs[PAPER_SETS[0]]):
        means = [
            np.mean([runs[name][key] for name in group if key in runs[name]])
            for group in (CHOOSING, PAPER_SETS)
            for key in ((module, constant, 0.5), (module, constant, 2))
        ]
        if max(map(abs, means)) >= NOTICEABLE:
            title = f"`{module.split('.')[-1]}.{constant}`"
            rows.append([title, *(f"{mean:+.1f}" for mean in means)])
    header = ["choosing half, halved", "doubled", "the paper's four, halved", "doubled "]
    write_table("trees-constants", ["constant", *header], rows)


if __name__ == "__main__":
    sweep(parse_arguments(__doc__, ["sweep"]).data)
