import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors

from skhier._neighbors import cuda as neighbors


def true_neighbors(vectors, k):
    return NearestNeighbors(n_neighbors=k).fit(vectors.astype(float)).kneighbors()[1]


@pytest.mark.parametrize("k", [1, 2, 40, 299])
def test_the_search_by_products_is_exact(vectors, device, k, monkeypatch):
    monkeypatch.setattr(neighbors, "rows_per_block", lambda *_: 128)
    vectors = vectors * np.linspace(0.3, 1, 300, dtype=np.float32)[:, None]
    found = neighbors.search_by_products(torch.tensor(vectors, device=device), k).cpu().numpy()
    distances = cdist(vectors, vectors)
    expected = np.take_along_axis(distances, true_neighbors(vectors, k), axis=1)
    np.testing.assert_allclose(np.take_along_axis(distances, found, axis=1), expected, atol=1e-5)
    assert (found != np.arange(300)[:, None]).all()
