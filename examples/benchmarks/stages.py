"""What each stage of the default route is worth: the change in purity when it is taken out."""

from functools import partial

import numpy as np
from harness import parse_arguments, write_table
from hierarchies import load
from measures import CHOOSING, REPORTING, SETS
from suite import PAPER_SETS, over_grid, purity, remember

from skhier import CMHHC
from skhier._cmhhc import linkage
from skhier._cmhhc.fast import FAST, Stages, run_stages
from skhier._cmhhc.linkage import Linkage, average_linkage
from skhier._cmhhc.structure import weigh_components
from skhier._input.matrices import averaging_matrix
from skhier._reduction.spheres import lift_height
from skhier._tree.coarsening import coarsen


def keep_all_components(components, present):
    return weigh_components(components, present, fade=False)


def mute_nothing(gains, *_):
    return np.ones(len(gains))


def trust_all(reducer, rows, has, gains, merits):
    return np.ones(gains.shape)


def only_centre(fused, *_):
    width = fused.shape[1]
    offset = np.append(-fused.mean(axis=0), lift_height(np.linalg.eigvalsh(np.cov(fused.T))))
    return np.eye(width, width + 1, dtype="f4"), offset.astype("f4")


def unchanged(first, *_):
    return first


def cosine_linkage(graph, vectors, _):
    """Plain average linkage, over as many clusters as the manifold linkage has."""
    n = len(vectors)
    coarse = coarsen(graph, linkage._N_CLUSTERS)
    means = averaging_matrix(coarse.cluster_of) @ vectors
    top = average_linkage(means @ means.T, np.bincount(coarse.cluster_of))
    nodes = np.append(coarse.nodes, np.arange(n + len(coarse.children), 2 * n - 1))
    return Linkage(np.vstack([coarse.children, nodes[top]]), 0)


# What stands in for each stage, or the parameters that turn it off. Those need several views.
WITHOUT = {
    "fading of noisy components": Stages(weigh_components=keep_all_components),
    "weights of the views": lambda views: {"view_weights": [1] * len(views)},
    "contrastive alignment": lambda views: {"fusion": (0, 1.5, 4), "align_steps": 0},
    "correlated axes": lambda views: {"fusion": (1, 0, 4)},
    "muting of private components": Stages(mute_private_components=mute_nothing),
    "doubting of narrow views and codes": Stages(trust_components=trust_all),
    "learned metric": Stages(learn_metric=only_centre),
    "prototypes": Stages(pull_to_prototypes=unchanged),
    "manifold similarity": Stages(manifold_linkage=cosine_linkage),
    "joining of separated clusters": Stages(join_separated=unchanged),
}


@remember
def measure(folder, name, stage):
    """The purity of seed 0 without the stage, if any, or NaN if the set has no use for it."""
    (views, y), change = load(folder, name, ()), WITHOUT.get(stage, Stages())
    if len(views) == 1 and (callable(change) or {mute_nothing, trust_all} & set(change)):
        return np.nan
    stages, parameters = (Stages(), change(views)) if callable(change) else (change, {})
    routes = {"fast": FAST._replace(run=partial(run_stages, stages))}

    class Ablated(CMHHC):
        _routes = routes

    model = Ablated(random_state=0, device="cpu", **parameters)
    return purity(y, model.fit(views))


def ablations(folder):
    names, rows = (*SETS, *PAPER_SETS), []
    runs = over_grid(partial(measure, folder), names, (None, *WITHOUT))
    for stage in WITHOUT:
        by_set = {n: runs[n, None] - runs[n, stage] for n in names if not np.isnan(runs[n, stage])}
        means = (
            np.mean([by_set[name] for name in group if name in by_set])
            for group in (CHOOSING, REPORTING, PAPER_SETS)
        )
        ends = (f"{(n := end(by_set, key=by_set.get))} {by_set[n]:+.1f}" for end in (max, min))
        rows.append([stage, *(f"{mean:+.1f}" for mean in means), *ends])
    header = ["stage", "choosing half", "reporting half", "the paper's four", "most", "least"]
    write_table("trees-stages", header, rows)


if __name__ == "__main__":
    ablations(parse_arguments(__doc__, ["ablations"]).data)
