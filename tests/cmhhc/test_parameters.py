"""Every parameter changes the tree on each route that accepts it, or the user is told."""

from functools import cache

import numpy as np
import pytest

from skhier import CMHHC
from skhier._cmhhc.torch import alignment
from skhier.datasets import make_nested_views

from .test_cmhhc import nested_groups, quick
from .test_paper import short

VIEWS = make_nested_views(160, n_features=24, distraction=0.5, random_state=0)[0]
ABOUT_ALIGNMENT = {
    "tau": 0.1,
    "hidden_sizes": (8, 8),
    "latent_size": 4,
    "head_sizes": (8, 4),
    "noise": 0.2,
    "align_steps": 9,
    "batch_size": 16,
    "learning_rate": 0.05,
    "n_init": 6,
}
SHARED = ABOUT_ALIGNMENT | {
    "n_neighbors": 5,
    "k_pos": 6,
    "k_neg": 25,
    "view_weights": {"view_0": 1, "view_1": 3},
    "scaling": {"view_0": "frequencies"},
    "n_components": 5,
    "metric_size": 5,
    "random_state": 1,
}
FAST_ONLY = {"fusion": (1, 1, 0)}
PAPER_ONLY = {
    "tau_c": 1.0,
    "negatives": "strict",
    "margin": 3.0,
    "loss_weights": (1, 1, 0),
    "pretrain_steps": 7,
    "finetune_steps": 9,
    "finetune_learning_rate": 0.05,
    "disk_steps": 9,
    "disk_learning_rate": 0.1,
}
ROUTE = {"method", "disk_init"}
NOT_ABOUT_THE_TREE = {"n_clusters", "view_sizes", "memory", "n_jobs", "device", "verbose"}


@cache
def unchanged(build):
    return nested_groups(build().fit(VIEWS).children_)


def test_every_parameter_is_tried_below():
    tried = {*SHARED, *FAST_ONLY, *PAPER_ONLY, *ROUTE}
    assert tried | NOT_ABOUT_THE_TREE == set(CMHHC().get_params())


@pytest.mark.parametrize(
    ("build", "name"),
    [(quick, name) for name in SHARED | FAST_ONLY]
    + [(short, name) for name in SHARED | PAPER_ONLY],
)
def test_each_parameter_changes_the_tree(build, name):
    changed = build(**{name: (SHARED | FAST_ONLY | PAPER_ONLY)[name]}).fit(VIEWS)
    assert changed.method_ == ("fast" if build is quick else "paper")
    assert nested_groups(changed.children_) != unchanged(build)


@pytest.mark.parametrize(("name", "value"), [*PAPER_ONLY.items(), ("disk_init", "random")])
def test_the_fast_route_refuses_what_only_the_paper_reads(name, value):
    with pytest.raises(ValueError, match=f"method='fast' does not read {name}="):
        CMHHC(method="fast", **{name: value}).fit(VIEWS)


@pytest.mark.parametrize(("name", "value"), [*FAST_ONLY.items(), ("disk_init", "tree")])
@pytest.mark.parametrize("method", ["auto", "paper"])
def test_the_routes_do_not_mix(method, name, value):
    with pytest.raises(ValueError, match=f"method='paper' does not read {name}="):
        short(method=method, **{name: value}).fit(VIEWS)


def test_auto_takes_the_paper_for_its_settings_alone():
    assert nested_groups(short(method="auto").fit(VIEWS).children_) == unchanged(short)
    none_of_it = quick(pretrain_steps=0, finetune_steps=0, disk_steps=0, disk_init="tree")
    assert nested_groups(none_of_it.fit(VIEWS).children_) == unchanged(quick)


@pytest.mark.parametrize(("name", "value"), (ABOUT_ALIGNMENT | FAST_ONLY).items())
def test_a_setting_that_one_view_leaves_idle_is_named(name, value):
    with pytest.warns(UserWarning, match=f"and {name} had no effect"):
        CMHHC(**{name: value}).fit(VIEWS.arrays[0][:30])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, -1) for name in SHARED | FAST_ONLY | PAPER_ONLY),
        ("tau", 0),
        ("tau", np.nan),
        ("k_pos", 2.5),
        ("method", "slow"),
        ("head_sizes", ()),
        ("hidden_sizes", (8, 0)),
        ("fusion", (0, 0, 0)),
        ("loss_weights", (1, 1)),
        ("view_weights", [1, 1, 1]),
        ("view_weights", {"rna": 1}),
        ("view_weights", "equal"),
        ("scaling", {"rna": "counts"}),
        ("scaling", ["counts"]),
        ("scaling", "log"),
        ("n_clusters", 161),
        ("n_jobs", 0),
        ("memory", 3),
        ("device", "tpu"),
    ],
)
def test_a_bad_parameter_is_named_before_any_training(monkeypatch, name, value):
    monkeypatch.setattr(alignment, "_align_once", lambda *_: pytest.fail("trained"))
    with pytest.raises(ValueError, match=name):
        quick(**{name: value}).fit(VIEWS)
