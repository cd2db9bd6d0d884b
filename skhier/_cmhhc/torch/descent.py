"""One loop of gradient descent for every stage that trains CMHHC's networks."""

import threading
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.optim.adamw import adamw

from ..._device import has_native_bfloat16
from ..._progress import track

Batch = Sequence[Tensor]
Losses = dict[str, Tensor]

# The rate rises over this many steps. With fewer, the first steps can kill ReLUs.
_WARM_UP_STEPS = 30
_STEPS_A_CHECK = 200  # of the losses, for which the host must wait for the device
_STEPS_BEFORE_RECORDING = 3
_RECORDING = threading.Lock()
# torch's AdamW with its usual settings. Its class would take seconds to import torch's compiler.
_adamw: Callable[..., None] = partial(
    adamw, beta1=0.9, beta2=0.999, weight_decay=0.01, eps=1e-8, amsgrad=False, maximize=False
)


def descend(
    stage: str,
    parameters: Sequence[Tensor],
    draw_batch: Callable[[], Batch],
    measure: Callable[[Batch], Losses],
    loss_weights: dict[str, float],
    n_steps: int,
    learning_rate: float,
    verbose: bool,
) -> dict[str, np.ndarray]:
    """Lower the weighted sum of the losses by AdamW, and return each loss at each step.

    The rate rises, holds, and falls over the second half. A loss that is no longer finite raises
    FloatingPointError.
    """
    names = [name for name, weight in loss_weights.items() if weight > 0]
    if not names or n_steps == 0:
        return {}
    device = parameters[0].device
    on_gpu = device.type == "cuda"
    rate = torch.zeros((), device=device)
    states = [(p, torch.zeros_like(p), torch.zeros_like(p), rate.clone()) for p in parameters]
    curves = torch.zeros(n_steps, len(names), device=device)

    def take_step(batch: Batch) -> Tensor:
        for parameter in parameters:
            parameter.grad = None
        losses = measure(batch)
        torch.stack([loss_weights[name] * losses[name] for name in names]).sum().backward()
        used = [(p, p.grad, *state) for p, *state in states if p.grad is not None]
        *tensors, counts = map(list, zip(*used, strict=True))
        with torch.no_grad():
            _adamw(*tensors, [], counts, lr=rate, fused=True, capturable=on_gpu)
        return torch.stack([losses[name].detach() for name in names])

    run_step = _RecordedStep(take_step, device) if on_gpu else take_step
    with torch.enable_grad():
        for step in track(range(n_steps), stage, verbose):
            share = min((step + 1) / _WARM_UP_STEPS, 1, 2 * (1 - step / n_steps))
            rate.fill_(learning_rate * share)
            curves[step] = run_step(draw_batch())
            if (step + 1) % _STEPS_A_CHECK == 0:
                _check_finite(stage, [curves])
    _check_finite(stage, [curves, *parameters])
    return dict(zip(names, curves.T.cpu().numpy().copy(), strict=True))


def mixed_precision(device: torch.device) -> torch.autocast:
    """Multiply in bfloat16 on a CPU that does so natively. Emulated, it is far slower."""
    # Inside a caller's own autocast, the cache would keep the weights of the first step.
    return torch.autocast("cpu", torch.bfloat16, has_native_bfloat16(device), cache_enabled=False)


class _RecordedStep:
    """Replays a step as a CUDA graph: its kernels are too small to be launched one by one.

    The first steps run eagerly on the stream that then records, as PyTorch's CUDA notes ask.
    """

    def __init__(self, take_step: Callable[[Batch], Tensor], device: torch.device) -> None:
        self.take_step, self.device, self.n_calls = take_step, device, 0
        self.stream, self.graph = torch.cuda.Stream(device), torch.cuda.CUDAGraph()

    def __call__(self, batch: Batch) -> Tensor:
        self.n_calls += 1
        if self.n_calls <= _STEPS_BEFORE_RECORDING:
            self.stream.wait_stream(torch.cuda.current_stream(self.device))
            with torch.cuda.stream(self.stream):
                losses = self.take_step(batch)
            torch.cuda.current_stream(self.device).wait_stream(self.stream)
            return losses
        if self.n_calls == _STEPS_BEFORE_RECORDING + 1:
            self.inputs = [part.clone() for part in batch]
            with (
                _RECORDING,
                torch.cuda.device(self.device),
                torch.cuda.graph(self.graph, stream=self.stream, capture_error_mode="thread_local"),
            ):
                self.losses = self.take_step(self.inputs)
        for slot, part in zip(self.inputs, batch, strict=True):
            slot.copy_(part)
        self.graph.replay()
        return self.losses


def _check_finite(stage: str, tensors: list[Tensor]) -> None:
    if not all(tensor.isfinite().all() for tensor in tensors):
        raise FloatingPointError(
            f"The loss stopped being finite in the {stage!r} stage. Lower learning_rate, or "
            "raise tau."
        )
