"""Where torch runs, under which settings, and where its random numbers come from."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch


def resolve_device(device: str) -> torch.device:
    """Turn an estimator's ``device`` into a usable one, or say why it is not."""
    if device == "auto":
        return torch.device("cuda" if torch.cuda.is_available() and _computes("cuda") else "cpu")
    try:
        resolved = torch.device(device)
    except (RuntimeError, TypeError):
        resolved = None
    if resolved is None or resolved.type not in ("cpu", "cuda"):
        raise ValueError(f"device must be 'auto', 'cpu', 'cuda' or 'cuda:N'; got {device!r}.")
    if resolved.type == "cuda" and (resolved.index or 0) >= torch.cuda.device_count():
        raise ValueError(
            f"device={device!r}, but torch {torch.__version__} sees {torch.cuda.device_count()} "
            "CUDA GPUs. Use device='cpu', or install a CUDA build of torch."
        )
    if not _computes(resolved):
        raise ValueError(
            f"device={device!r}, but torch {torch.__version__} cannot compute on that GPU, which "
            "may be too old for it. Use device='cpu', or install another build of torch."
        )
    return resolved


def _computes(device: torch.device | str) -> bool:
    """torch counts a GPU even if its build has no kernels for it."""
    try:
        return bool(torch.ones(1, device=device).item())
    except RuntimeError:
        return False


def has_native_bfloat16(device: torch.device) -> bool:
    """Whether ``device`` is a CPU that multiplies in bfloat16. Emulated, that is far slower."""
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def torch_generator(rng: np.random.Generator, device: torch.device) -> torch.Generator:
    """Return a private generator on ``device``, seeded from ``rng``."""
    return torch.Generator(device).manual_seed(int(rng.integers(2**63 - 1)))


def to_device(array: np.ndarray, device: torch.device) -> torch.Tensor:
    """Return ``array`` as a tensor, copying it if torch cannot share it (read-only, reversed)."""
    return torch.from_numpy(np.require(array, requirements=["C", "W"])).to(device)


@contextmanager
def torch_defaults() -> Iterator[None]:
    """Run a block under torch's default settings, then give the caller's settings back.

    All torch work belongs inside, so that the caller's default dtype and device, gradient and
    inference modes, autocast, TF32 and deterministic algorithms cannot change a fit. Blocks may
    nest, and may overlap in several threads. Some settings belong to the whole process, so other
    threads see their defaults until the last block ends. The number of threads is left alone.
    """
    with ExitStack() as stack:
        stack.enter_context(_PROCESS_DEFAULTS)
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.enable_grad())
        for device_type in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
            stack.enter_context(torch.autocast(device_type, enabled=False))
        # Entered only where needed, because it slows down every call of torch.
        if torch.empty(0).device.type != "cpu":
            stack.enter_context(torch.device("cpu"))
        if sys.float_info.min / 2 == 0:  # torch has no getter for this setting
            stack.callback(torch.set_flush_denormal, True)
            torch.set_flush_denormal(False)
        yield


# How to read a setting, how to write it, and its default.
_Setting = tuple[Callable[[], Any], Callable[[Any], object], Any]


def _attribute(owner: object, name: str, default: object) -> _Setting:
    return partial(getattr, owner, name), partial(setattr, owner, name), default


_PROCESS_SETTINGS: list[_Setting] = [
    (torch.get_default_dtype, torch.set_default_dtype, torch.float32),
    (torch.get_deterministic_debug_mode, torch.set_deterministic_debug_mode, 0),
    (
        lambda: (torch.is_anomaly_enabled(), torch.is_anomaly_check_nan_enabled()),
        lambda flags: torch.set_anomaly_enabled(*flags),
        (False, True),
    ),
    _attribute(torch.backends.mkldnn, "enabled", True),
    _attribute(torch.backends.mkldnn, "deterministic", False),
    # The order matters: a precision that was never set reads as that of the level above it,
    # and the last, older form can be read only while it agrees with the others.
    _attribute(torch.backends, "fp32_precision", "none"),
    _attribute(torch.backends.cudnn, "fp32_precision", "none"),
    _attribute(torch.backends.cuda.matmul, "fp32_precision", "none"),
    _attribute(torch.backends.mkldnn.matmul, "fp32_precision", "none"),  # type: ignore[attr-defined]
    (torch.get_float32_matmul_precision, torch.set_float32_matmul_precision, "highest"),
]


class _ProcessDefaults:
    """Holds the settings that all threads share at their defaults while any thread is inside."""

    def __init__(self) -> None:
        self._lock, self._n_inside, self._restore = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._n_inside == 0:
                with ExitStack() as restore:
                    for read, write, default in _PROCESS_SETTINGS:
                        restore.callback(_assign, read, write, read())
                        _assign(read, write, default)
                    self._restore = restore.pop_all()
            self._n_inside += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._n_inside -= 1
            if self._n_inside == 0:
                self._restore.close()


def _assign(read: Callable[[], Any], write: Callable[[Any], object], value: object) -> None:
    if read() != value:
        write(value)


_PROCESS_DEFAULTS = _ProcessDefaults()
