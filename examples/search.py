"""Choose CMHHC's mining parameters by a grid search, with labels and without."""

from tempfile import TemporaryDirectory

from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV

from skhier import CMHHC, Views, dendrogram_purity
from skhier.model_selection import AllRows


def label_free(model, X, y=None):
    return model.score(X)


def main():
    pixels, digits = (part[:500] for part in load_digits(return_X_y=True))
    views = Views({"top": pixels[:, :32], "bottom": pixels[:, 32:]})
    with TemporaryDirectory() as cache:
        # Short training keeps the example quick. With a cache, the candidates share pretraining.
        steps = {"pretrain_steps": 20, "align_steps": 40, "finetune_steps": 20, "disk_steps": 10}
        search = GridSearchCV(
            CMHHC(**steps, memory=cache, random_state=0),
            {"k_pos": [5, 20], "k_neg": [40, 100]},
            scoring={"purity": dendrogram_purity, "score": label_free},
            refit="purity",
            cv=AllRows(),
            error_score="raise",
        ).fit(views, digits)

    results = search.cv_results_
    print("k_pos  k_neg  purity  score without labels")
    for setting, purity, score in zip(
        results["params"], results["mean_test_purity"], results["mean_test_score"], strict=True
    ):
        print(f"{setting['k_pos']:5}  {setting['k_neg']:5}  {purity:6.3f}  {score:5.3f}")
    print("Best by purity:", search.best_params_)
    print("Best without labels:", results["params"][results["mean_test_score"].argmax()])


if __name__ == "__main__":
    main()
