"""The evidence for a density gap: how clearly the rows thin out between a split's two sides."""

import numpy as np

# Shrinks the discriminant towards the line between the two means. Lower follows long, thin groups
# better, and is noisier.
_RIDGE = 1.0
# The rows of each side on which the discriminant is fitted. More are steadier, and slower.
_MOST_FITTED_ROWS = 400
# The halves of a bell curve have a separation of 1.32, and those of a flat density 1.73. Counting
# no more rows than this keeps the second from being significant.
_CUT_SEPARATION, _MOST_TRUSTED_ROWS = 1.4, 100
# A smaller tree offers fewer chances for a gap by luck, so its gaps get Bonferroni's allowance.
_SMALL_TREE = 750
# What a dip's evidence loses for being the best of many windows. Higher gives fewer groups.
_SCAN_COST = 4.0
_N_JITTERED = 3

# Windows start and end on this grid, on which the two sides' medians are 0 and 1.
_GRID = np.linspace(-0.5, 1.5, 25)
_FIRST, _LAST = np.triu_indices(len(_GRID), 1)
_WIDTHS = _LAST - _FIRST
_DIPS = np.flatnonzero((_GRID[_FIRST] >= 0) & (_GRID[_LAST] <= 1) & (_WIDTHS > 1))
# Each dip is compared with a run of windows to its left, and then with a run to its right.
_RUNS = [np.flatnonzero(run) for v in _DIPS for run in (_FIRST[v] >= _LAST, _LAST[v] <= _FIRST)]
_RUN_SIZES = np.array(list(map(len, _RUNS)))
_INNER, _OUTER = _DIPS.repeat(2).repeat(_RUN_SIZES), np.concatenate(_RUNS)


def gap_evidence(
    rows: np.ndarray, n_left: int, n_leaves: int, jitter: np.ndarray | None = None
) -> float:
    """Return the evidence that the first ``n_left`` of a branch's rows lie apart from the rest.

    ``jitter`` would spread the rows' tied values. It is added for the columns whose steps are
    widest along the line, which covers all narrower steps. All of it would blur real gaps.
    """
    scores, slopes = _discriminant_scores(rows, n_left)
    if jitter is not None and jitter.any():
        widest = np.argsort(abs(slopes) * jitter.std(axis=0))[-_N_JITTERED:]
        scores += jitter[:, widest] @ slopes[widest]
    left, right = scores[:n_left], scores[n_left:]
    allowance = 2 * np.log(max(_SMALL_TREE / n_leaves, 1))
    return max(_dip_evidence(left, right) - _SCAN_COST, _spread_evidence(left, right) + allowance)


def _dip_evidence(left: np.ndarray, right: np.ndarray) -> float:
    """Measure how clearly the density dips between the lower scores ``left`` and ``right``.

    Under a density with one peak, however skewed, no window is emptier than both a window to its
    left and one to its right. Two windows are compared by the binomial likelihood-ratio statistic
    G of their counts, given their widths. The result is the largest, over the windows between the
    two medians, of the smaller of the best G on the left and the best G on the right.
    """
    low, high = np.median(left), np.median(right)
    if high - low < 1e-9:
        return 0.0
    below = np.searchsorted(np.sort(np.append(left, right)), low + (high - low) * _GRID)
    counts = (below[_LAST] - below[_FIRST]).astype(np.float64)
    densities, fits = counts / _WIDTHS, _log_likelihood(counts, _WIDTHS)
    joint = _log_likelihood(counts[_OUTER] + counts[_INNER], _WIDTHS[_OUTER] + _WIDTHS[_INNER])
    statistics = 2 * (fits[_OUTER] + fits[_INNER] - joint) * (densities[_OUTER] > densities[_INNER])
    best_of_runs = np.maximum.reduceat(statistics, np.cumsum(_RUN_SIZES) - _RUN_SIZES)
    return float(best_of_runs.reshape(-1, 2).min(axis=1).max())


def _log_likelihood(counts: np.ndarray, widths: np.ndarray) -> np.ndarray:
    return counts * np.log(np.maximum(counts, 1e-9) / widths)


def _spread_evidence(left: np.ndarray, right: np.ndarray) -> float:
    """Measure the dip from means and spreads, for sides with too few rows to count it out.

    The separation is ``(mean(right) - mean(left)) / (sd(left) + sd(right))``. The result is the
    square of how many standard errors its log exceeds that of a bell curve cut in two.
    """
    separation = (right.mean() - left.mean()) / (left.std(ddof=1) + right.std(ddof=1) + 1e-6)
    n_rows = min(4 / (1 / len(left) + 1 / len(right)), _MOST_TRUSTED_ROWS)
    return float(n_rows * np.log(max(separation / _CUT_SEPARATION, 1)) ** 2)


def _discriminant_scores(rows: np.ndarray, n_left: int) -> tuple[np.ndarray, np.ndarray]:
    """Predict each row's side, 0 or 1, by a ridge regression that has not seen that row.

    Seen rows would part on any labels when columns are many. Leaving one out has a closed form.
    The regression's slopes are returned too.
    """
    sides = np.arange(n_left), np.arange(n_left, len(rows))
    fitted = np.concatenate([side[:: 1 + len(side) // _MOST_FITTED_ROWS] for side in sides])
    targets, sample = (fitted >= n_left).astype(np.float64), rows[fitted].astype(np.float64)
    mean = sample.mean(axis=0)
    sample -= mean
    ridge = _RIDGE * np.vdot(sample, sample) / min(sample.shape) + 1e-9
    if len(sample) < sample.shape[1]:  # the same solution, from the smaller of two systems
        solved = np.linalg.inv(sample @ sample.T + ridge * np.eye(len(sample))) @ sample
    else:
        solved = sample @ np.linalg.inv(sample.T @ sample + ridge * np.eye(sample.shape[1]))
    slopes = (targets - targets.mean()) @ solved
    scores = rows @ slopes.astype(rows.dtype) - mean @ slopes + targets.mean()
    leverages = np.einsum("ij,ij->i", solved, sample) + 1 / len(fitted)
    scores[fitted] = (scores[fitted] - leverages * targets) / (1 - leverages)
    return scores, slopes
