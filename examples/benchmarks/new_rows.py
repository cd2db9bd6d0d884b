"""How a taxonomy takes new rows: updates, novelty, and absent columns or views."""

import copy
import warnings
from functools import partial

import numpy as np
import pandas as pd
from harness import SEEDS, parse_arguments, write_table
from measures import CHOOSING, REPORTING, SETS, level_ami, peer_components
from partial_fits import FOUND, fit_all, fit_half, in_cpu_seconds, list_classes, load, match
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.neighbors import NearestNeighbors
from suite import grid_array, over_grid, remember

from skhier import Taxonomy

N_PARTS = 5
MERGING_SIMILARITY = 0.7  # the default of BERTopic's merge_models


def by_updates(taxonomy, views, fitted, rest):
    """Return the levels of the fitted rows and then the rest, and the last update's seconds."""
    taxonomy = copy.deepcopy(taxonomy)
    for part in np.array_split(rest, N_PARTS):
        seconds = in_cpu_seconds(taxonomy.update, views[part])[1]
    return taxonomy.levels_, seconds


def by_merging(taxonomy, views, fitted, rest):
    """BERTopic's way: group each part alone, and merge groups whose means are similar."""
    levels, components = list(taxonomy.levels_), peer_components(list(views.arrays))
    chains = list(pd.DataFrame(taxonomy.levels_).groupby(taxonomy.labels_).first().to_numpy())
    means = list(pd.DataFrame(components[fitted]).groupby(taxonomy.labels_).mean().to_numpy())
    for part in np.array_split(rest, N_PARTS):
        labels, homes = Taxonomy().fit(views[part]).labels_, []
        own = pd.DataFrame(components[part]).groupby(labels).mean().to_numpy()
        for mean, similarities in zip(own, cosine_similarity(own, means), strict=True):
            is_new = similarities.max() < MERGING_SIMILARITY
            homes.append(len(means) if is_new else similarities.argmax())
            if is_new:
                chains.append(np.full_like(chains[0], len(means)))
                means.append(mean)
        levels += [chains[homes[label]] for label in labels]
    return np.array(levels), np.nan


def judge_updates(way, views, truth, taxonomy, fitted, rest, left_out):
    """Return the level AMI, the classes that came back, the false groups, and the seconds."""
    levels, seconds = way(taxonomy, views, fitted, rest)
    order = np.append(fitted, rest)
    is_added, y = np.arange(len(order)) >= len(fitted), truth[order, -1]
    came_back = [match(y == c, levels, is_added)[0] >= FOUND for c in left_out if left_out[c]]
    is_left_out = pd.Series(np.isin(y, list(left_out))).groupby(levels[:, -1]).mean()
    is_born = pd.Series(is_added).groupby(levels[:, -1]).all()
    n_false = np.sum(is_born & (is_left_out < 0.5))
    return level_ami(truth[order], levels), sum(came_back), n_false, seconds


@remember
def measure_updates(folder, name, seed):
    (views, truth), (whole, refit) = load(folder, name), fit_all(folder, name)
    taxonomy, fitted, rest, left_out = half = fit_half(folder, name, seed)
    ours, peer = (judge_updates(way, views, truth, *half) for way in (by_updates, by_merging))
    known = rest[~np.isin(truth[rest, -1], list(left_out))]
    n_groups = by_updates(taxonomy, views, fitted, known)[0][:, -1].max()
    return {
        "level AMI, one fit": level_ami(truth, whole.levels_),
        "updates": ours[0],
        "merging": peer[0],
        "left-out classes found by one fit": sum(left_out.values()),
        "by updates": ours[1],
        "by merging": peer[1],
        "false groups, updates": ours[2],
        "false groups, merging": peer[2],
        "runs with a needless group": n_groups > taxonomy.labels_.max(),
        "time": ours[3] / refit,
    }


def write_sets(name, table, formats, summed=()):
    """Write one row for each set, then the means, or sums, of each half."""
    ways = {column: "sum" if column in summed else "mean" for column in table}
    for half, names in (("**choosing half**", CHOOSING), ("**reporting half**", REPORTING)):
        table.loc[half] = table[table.index.isin(names)].agg(ways)
    rows = [
        [index, *("" if np.isnan(x) else format(x, f) for x, f in zip(row, formats, strict=True))]
        for index, row in table.iterrows()
    ]
    write_table(name, ["set", *table], rows)


def updates(folder):
    runs = pd.DataFrame(over_grid(partial(measure_updates, folder), SETS, SEEDS)).T.astype(float)
    summed = runs.columns[3:9]
    table = runs.groupby(level=0, sort=False).agg(
        {c: "sum" if c in summed else "mean" for c in runs}
    )
    write_sets("new-rows-updates", table, [".1f"] * 3 + [".0f"] * 6 + [".2f"], summed)


def hold_out(views, whole, components, classes, rng):
    """Hide these classes and a fifth of the other rows, and place each class with that fifth."""
    is_new = np.any(classes, axis=0)
    is_known = ~is_new & (rng.random(len(views)) < 0.2)
    fitted = np.flatnonzero(~is_new & ~is_known)
    taxonomy = Taxonomy(whole.dendrogram_.induced_tree(fitted))
    taxonomy.fit(views[fitted], levels=whole.levels_[fitted])
    search = NearestNeighbors(n_neighbors=15).fit(components[fitted])
    for rows in classes:
        hidden = np.flatnonzero(rows | is_known)
        placed, is_new = taxonomy.place(views[hidden]), rows[hidden]
        distances = search.kneighbors(components[hidden])[0].mean(axis=1)
        scores = [roc_auc_score(is_new, score) for score in (placed["novelty"], distances)]
        yield *scores, placed["is_new"][~is_new].mean()


@remember
def measure_novelty(folder, name):
    (views, levels), whole = load(folder, name), fit_all(folder, name)[0]
    components, rng = peer_components(list(views.arrays)), np.random.default_rng(0)
    coarse, fine = (
        [y == c for c in list_classes(y, rng, most)[:2]]
        for y, most in ((levels[:, 0], 1 / 2), (levels[:, -1], 1 / 4))
    )
    runs = [[rows] for rows in coarse] + [fine]
    found = [list(hold_out(views, whole, components, run, rng)) for run in runs]
    coarse, fine = np.mean(np.vstack(found[:-1]), axis=0), np.mean(found[-1], axis=0)
    return [*coarse[:2], *fine[:2], (coarse[2] + fine[2]) / 2]


def novelty(folder):
    header = ["coarse class", "distance", "finest class", "distance ", "known rows flagged"]
    table = pd.DataFrame(grid_array(partial(measure_novelty, folder), SETS), SETS, header)
    write_sets("new-rows-novelty", table, [".2f"] * 5)


def measure_gaps(folder, name):
    """The share of known rows whose group mostly holds their class, with and without gaps."""
    (views, levels), (taxonomy, fitted, rest, left_out) = load(folder, name), fit_half(folder, name)
    y, rng = levels[:, -1], np.random.default_rng(0)
    rest = rest[~np.isin(y[rest], list(left_out))]
    class_of = pd.Series(y[fitted]).groupby(taxonomy.labels_).agg(lambda c: c.mode()[0]).to_numpy()
    frames = {
        view: pd.DataFrame(array[rest]).rename(columns=str)
        for view, array in zip(views.view_names, views.arrays, strict=True)
    }
    fewer = {view: f.sample(frac=0.8, axis=1, random_state=rng) for view, f in frames.items()}
    queries = [frames, fewer] + [{"view0": frames["view0"]}] * (len(frames) > 1)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return [100 * np.mean(class_of[taxonomy.predict(X)] == y[rest]) for X in queries]


def gaps(folder):
    header = ["all columns", "a fifth absent", "the first view alone"]
    table = pd.DataFrame(
        list(over_grid(partial(measure_gaps, folder), SETS).values()), SETS, header
    )
    write_sets("new-rows-gaps", table, [".1f"] * 3)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (updates, novelty, gaps)}
    arguments = parse_arguments(__doc__, parts)
    for part in arguments.only:
        parts[part](arguments.data)
