from contextlib import contextmanager
from unittest.mock import MagicMock

import pytest
import torch

from skhier._cmhhc.torch.descent import _RecordedStep, descend
from skhier._device import resolve_device


def fit_point(device, measure, loss_weights, n_steps=300):
    point = torch.zeros(2, device=device, requires_grad=True)
    targets = iter(torch.linspace(1, 0, n_steps, device=device).clamp(min=0.5) * 2)

    def draw():
        return [next(targets)]

    curves = descend(
        "align", [point], draw, lambda b: measure(point, *b), loss_weights, n_steps, 0.05, False
    )
    return point.detach().cpu(), curves


def test_descent_follows_its_batches_to_the_weighted_minimum(device):
    def measure(point, target):
        return {"pull": (point - target).square().sum(), "hold": point.square().sum()}

    point, curves = fit_point(device, measure, {"pull": 3.0, "hold": 1.0, "unused": 0.0})
    assert point.tolist() == pytest.approx([0.75, 0.75], abs=0.02)
    assert list(curves) == ["pull", "hold"]
    assert (curves["pull"][0], curves["hold"][0]) == (8, 0)


def test_descent_takes_the_steps_of_torchs_optimiser(device):
    def measure(point, target):
        return {"pull": (point - target).square().sum()}

    point = torch.zeros(2, requires_grad=True)
    optimizer = torch.optim.AdamW([point])
    for step, target in enumerate(torch.linspace(1, 0, 40).clamp(min=0.5) * 2):
        optimizer.param_groups[0]["lr"] = 0.05 * min((step + 1) / 30, 1, 2 - step / 20)
        optimizer.zero_grad()
        measure(point, target)["pull"].backward()
        optimizer.step()
    torch.testing.assert_close(fit_point(device, measure, {"pull": 1.0}, 40)[0], point.detach())


def test_a_loss_that_stops_being_finite_raises(device):
    with pytest.raises(FloatingPointError, match="'align' stage"):
        fit_point(device, lambda point, target: {"x": (point + target - 1.5).log().sum()}, {"x": 1})


@pytest.mark.parametrize("name", ["gpu", "cuda:99", None, "meta"])
def test_an_unusable_device_is_named(name):
    with pytest.raises(ValueError, match=f"device.*{name}"):
        resolve_device(name)


def test_a_gpu_without_kernels_is_passed_over_or_named(monkeypatch):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", lambda *_, **__: torch.tensor(1))
    assert resolve_device("auto").type == "cuda"
    monkeypatch.setattr(torch, "ones", no_kernel)
    assert resolve_device("auto").type == "cpu"
    with pytest.raises(ValueError, match="cannot compute on that GPU"):
        resolve_device("cuda")


def test_a_step_warms_up_on_the_stream_that_records_it(monkeypatch):
    cuda, current, ran_on, seen = MagicMock(), [None], [], []

    @contextmanager
    def on(stream):
        current.append(stream)
        yield
        current.pop()

    cuda.stream, cuda.graph = on, lambda graph, stream, **_: on(stream)
    monkeypatch.setattr(torch, "cuda", cuda)
    step = _RecordedStep(lambda batch: ran_on.append(current[-1]), "cuda")
    step.graph.replay = lambda: seen.append(step.inputs[0].item())
    for number in range(6):
        step([torch.tensor(number)])
    assert ran_on == [step.stream] * 4
    assert seen == [3, 4, 5]
