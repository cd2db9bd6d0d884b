"""From a table of odd-one-out answers to a named tree. The answers here are simulated."""

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, cross_val_score

from skhier import QuadrupletAL
from skhier.comparisons import from_odd_one_out

# What the simulated participants go by: (is a plant, is sweet, is from the sea).
FOODS = {
    "apple": (1, 0.7, 0), "cherry": (1, 0.8, 0), "mango": (1, 1, 0), "pear": (1, 0.75, 0),
    "cabbage": (1, 0, 0), "carrot": (1, 0.2, 0), "leek": (1, 0.05, 0), "spinach": (1, 0, 0),
    "beef": (-1, 0, 0), "chicken": (-0.8, 0, 0.1), "lamb": (-1, 0.05, 0), "pork": (-0.9, 0.1, 0),
    "cod": (-0.8, 0, 0.9), "prawn": (-0.7, 0.1, 1), "salmon": (-0.9, 0, 0.8), "tuna": (-1, 0, 0.8),
}  # fmt: skip


def simulate_survey(n_participants=20, n_questions=50):
    """Show three foods; each participant picks the odd one by a blurred view of them."""
    rng, names, traits = np.random.default_rng(0), list(FOODS), np.array(list(FOODS.values()))
    rows = []
    for participant in range(n_participants):
        for _ in range(n_questions):
            shown = rng.choice(len(names), 3, replace=False)
            seen = traits[shown] + rng.normal(0, 0.2, (3, 3))
            odd = np.linalg.norm(seen - seen.mean(axis=0), axis=1).argmax()
            rows.append([participant, *(names[food] for food in shown), odd])
    return pd.DataFrame(rows, columns=["participant", "left", "middle", "right", "picked"])


def main():
    survey = simulate_survey()
    print(f"Simulated answers:\n{survey.head()}\n")
    triplets = from_odd_one_out(survey[["left", "middle", "right"]], position=survey["picked"])

    model = QuadrupletAL(n_clusters=4).fit(triplets)
    groups = pd.Series(model.object_names_).groupby(model.labels_).agg(", ".join)
    print(*groups, sep="\n")
    print(model.dendrogram_.to_newick())

    # Triplets keep their answer's row label, so whole participants can be held out.
    participants = survey["participant"][triplets.index]
    shares = cross_val_score(model, triplets, groups=participants, cv=GroupKFold(5))
    print(f"\nThe tree agrees with {shares.mean():.0%} of new participants' judgments.")


if __name__ == "__main__":
    main()
