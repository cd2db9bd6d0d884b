"""Riemannian Adam in the Poincare disk."""

import torch

# Adam's usual constants: how slowly the two averages forget, and a guard against dividing by 0.
_MEAN_DECAY, _SQUARE_DECAY, _EPSILON = 0.9, 0.999, 1e-8
# A step that would leave the disk ends at this radius. Nearer to 1, points can sink deeper, where
# their steps become too short to bring them back.
_RIM = 1 - 1e-5


class RiemannianAdam:
    """Adam for (n, 2) ``points`` in the Poincare disk, which it moves in place in O(n) a step.

    The method of Becigneul and Ganea (2019, https://arxiv.org/abs/1810.00760). At a point x,
    lengths are multiplied by s(x) = 2 / (1 - |x|^2), so the gradient g becomes g / s^2. Adam
    averages that and its squared length |g|^2 / s^2. After a step from x to y, the average is
    carried along the geodesic. In complex numbers, that multiplies it by
    (1 - y conj(x)) / (1 - conj(y) x) * s(x) / s(y).
    """

    def __init__(self, points: torch.Tensor, learning_rate: float) -> None:
        self._points, self._learning_rate, self._n_steps = points, learning_rate, 0
        self._mean, self._square = torch.zeros_like(points), torch.zeros_like(points[:, :1])

    def step(self, gradient: torch.Tensor) -> None:
        """Move the points against the Euclidean ``gradient`` of the loss."""
        self._n_steps += 1
        stretch = 2 / (1 - _squared_lengths(self._points))
        self._mean.lerp_(gradient / stretch**2, 1 - _MEAN_DECAY)
        self._square.lerp_(_squared_lengths(gradient / stretch), 1 - _SQUARE_DECAY)
        mean = self._mean / (1 - _MEAN_DECAY**self._n_steps)
        square = self._square / (1 - _SQUARE_DECAY**self._n_steps)
        moved = self._points - self._learning_rate * mean / (square.sqrt() + _EPSILON)
        moved *= (_RIM * _squared_lengths(moved).rsqrt()).clamp(max=1)

        turn = 1 - torch.view_as_complex(moved) * torch.view_as_complex(self._points).conj()
        torch.view_as_complex(self._mean).mul_(turn / turn.conj())
        self._mean *= stretch * (1 - _squared_lengths(moved)) / 2
        self._points.copy_(moved)


def _squared_lengths(vectors: torch.Tensor) -> torch.Tensor:
    return vectors.square().sum(dim=1, keepdim=True)
