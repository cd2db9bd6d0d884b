"""The disk stage of HypHC: train in rounds, decode, and keep what costs less.

Call these functions under ``torch_defaults``.
"""

import numpy as np
import torch
from scipy import sparse

from ..._progress import track
from ..._tree.branches import truncate_tree
from ..._tree.crossover import keep_cheaper_parts
from ..._tree.moves import balance_if_free, regraft
from ..decode import decode
from ..layout import lay_out_angles, on_circle
from ..similarity import Precomputed, Similarity, separation
from .trainer import DiskSettings, DiskTrainer
from .triplets import make_sampler

# The largest branches that move as wholes. More reach deeper into the tree, in quadratic time.
_MOST_BRANCHES = 1024
# More sweeps of local moves may lower the cost a little further, in quadratic time each.
_MOST_SWEEPS = 6
# Steps between decodings. Fewer keep more of the passing gains, and spend more time on moves.
_STEPS_A_ROUND = 50
# From random points, decode at most about this often. More may catch a better tree, slowly.
_RANDOM_ROUNDS = 20
# Random points start within this of the origin. Farther out, they turn more slowly.
_RANDOM_SPREAD = 0.05
# A laid-out tree starts at this radius. Nearer to 1, the loss tells narrower gaps apart.
_TREE_RADIUS = 0.99
# The default rate then turns a point by a tenth of its nearer gap. More shakes the tree harder.
_GAPS_PER_UNIT_RATE = 20


def train_from_random(
    similarity: Similarity,
    settings: DiskSettings,
    rng: np.random.Generator,
    device: torch.device,
    verbose: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Train a point per row from near the origin. Return the best round's points and the losses."""
    points = rng.uniform(-_RANDOM_SPREAD, _RANDOM_SPREAD, (len(similarity), 2))
    trainer = DiskTrainer(points, _RANDOM_SPREAD, settings, device)
    sampler = make_sampler(similarity, rng, device)
    best, best_score, losses = trainer.embedding(), -np.inf, [np.empty(0)]
    steps_a_round = max(_STEPS_A_ROUND, settings.n_steps // _RANDOM_ROUNDS)
    for n_steps in track(_rounds(settings.n_steps, steps_a_round), "disk", verbose):
        losses.append(trainer.train(sampler, n_steps))
        embedding = trainer.embedding()
        score = separation(similarity, decode(embedding))
        if score > best_score:
            best, best_score = embedding, score
    return best, np.concatenate(losses)


def train_from_tree(
    similarity: Similarity,
    children: np.ndarray,
    settings: DiskSettings,
    rng: np.random.Generator,
    device: torch.device,
    verbose: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Return children that cost no more than these, and the losses.

    One point stands for each of the largest branches, so a step's time does not grow with n. Each
    round lays out the best tree so far, trains, decodes, regrafts, and keeps the parts that
    became cheaper.
    """
    truncated = truncate_tree(children, _MOST_BRANCHES)
    means = similarity.between_branches(truncated)
    weights = means * np.outer(truncated.sizes, truncated.sizes)
    is_graph = isinstance(similarity, Precomputed) and sparse.issparse(similarity.matrix)
    among_branches = Precomputed(sparse.csr_array(means) if is_graph else means)
    sampler = make_sampler(among_branches, rng, device, truncated.branch_of)

    best, losses = (
        regraft(truncated.children, weights, truncated.sizes, _MOST_SWEEPS),
        [np.empty(0)],
    )
    for n_steps in track(_rounds(settings.n_steps, _STEPS_A_ROUND), "disk", verbose):
        trainer = DiskTrainer(_starting_points(best), _TREE_RADIUS, settings, device)
        losses.append(trainer.train(sampler, n_steps))
        rival = regraft(decode(trainer.embedding()), weights, truncated.sizes, _MOST_SWEEPS)
        best = keep_cheaper_parts(best, rival, weights, truncated.sizes)
    return truncated.with_top(balance_if_free(best, weights, truncated.sizes)), np.concatenate(
        losses
    )


def _starting_points(children: np.ndarray) -> np.ndarray:
    """Lay out a tree, with each point so deep that its steps are in scale with its nearer gap.

    A Riemannian step of length s turns a point at hyperbolic depth d by s / sinh d.
    """
    angles = lay_out_angles(children)
    order = np.argsort(angles)
    gaps = np.diff(angles[order], prepend=-np.inf, append=np.inf)
    nearer_gap = np.empty_like(angles)
    nearer_gap[order] = np.minimum(gaps[:-1], gaps[1:])
    depths = np.arcsinh(1 / (_GAPS_PER_UNIT_RATE * nearer_gap))
    return on_circle(angles, 1.0) * np.tanh(depths / 2)[:, None]


def _rounds(n_steps: int, steps_a_round: int) -> list[int]:
    return [min(steps_a_round, n_steps - done) for done in range(0, n_steps, steps_a_round)]
