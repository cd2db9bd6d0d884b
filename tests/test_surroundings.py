"""Neither the caller's torch settings nor a read-only install may affect a fit."""

import os
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

import pytest
import torch

import skhier
from skhier._device import torch_defaults
from tests.ecosystem.cases import data_for, quick

BACKENDS = torch.backends
PRECISIONS = [BACKENDS, BACKENDS.cudnn, BACKENDS.cuda.matmul, BACKENDS.mkldnn.matmul]


@contextmanager
def setting(write, value, default):
    write(value)
    try:
        yield
    finally:
        write(default)
        for level in PRECISIONS:
            level.fp32_precision = "none"


def attribute(owner, name, value, default):
    return partial(setting, partial(setattr, owner, name), value, default)


CALLERS = {
    "float64": partial(setting, torch.set_default_dtype, torch.float64, torch.float32),
    "default device": partial(setting, torch.set_default_device, "meta", None),
    "device block": partial(torch.device, "meta"),
    "no gradients": torch.no_grad,
    "inference": torch.inference_mode,
    "autocast": partial(torch.autocast, "cpu", torch.float16),
    "deterministic": partial(setting, torch.set_deterministic_debug_mode, 2, 0),
    "anomalies": partial(setting, torch.set_anomaly_enabled, True, False),
    "no denormals": partial(setting, torch.set_flush_denormal, True, False),
    "medium precision": partial(setting, torch.set_float32_matmul_precision, "medium", "highest"),
    "allow_tf32": attribute(BACKENDS.cuda.matmul, "allow_tf32", True, False),
    "TF32 everywhere": attribute(BACKENDS, "fp32_precision", "tf32", "none"),
    "bfloat16 products": attribute(BACKENDS.mkldnn.matmul, "fp32_precision", "bf16", "none"),
    "no oneDNN": attribute(BACKENDS.mkldnn, "enabled", False, True),
}


def torch_state():
    try:
        precision = torch.get_float32_matmul_precision()
    except RuntimeError:
        precision = "set by level"
    return (
        torch.get_default_dtype(),
        torch.empty(0).device,
        torch.is_grad_enabled(),
        torch.is_inference_mode_enabled(),
        torch.is_autocast_enabled("cpu"),
        torch.get_deterministic_debug_mode(),
        torch.is_anomaly_enabled(),
        sys.float_info.min / 2 == 0,
        BACKENDS.mkldnn.enabled,
        precision,
        [level.fp32_precision.replace("none", "ieee") for level in PRECISIONS],
        torch.get_num_threads(),
        torch.get_rng_state().tolist(),
    )


def outcome(kind):
    model = quick(kind).fit(data_for(kind)[0])
    return model.dendrogram_, {name: curve.tolist() for name, curve in model.loss_curves_.items()}


usual_outcome = cache(outcome)


@pytest.mark.parametrize("kind", ["HypHC", "CMHHC"])
@pytest.mark.parametrize("caller", CALLERS)
def test_torch_settings_neither_change_a_fit_nor_are_changed(kind, caller):
    expected, default = usual_outcome(kind), torch_state()
    with CALLERS[caller]():
        before = torch_state()
        with torch_defaults():
            assert torch_state() == default
        assert outcome(kind) == expected
        assert torch_state() == before
    assert torch_state() == default


def test_training_in_bfloat16_sees_its_own_steps_inside_a_callers_autocast(monkeypatch):
    monkeypatch.setattr("skhier._cmhhc.torch.descent.has_native_bfloat16", lambda device: True)
    expected = outcome("CMHHC")
    with CALLERS["autocast"]():
        assert outcome("CMHHC") == expected


def test_the_last_of_overlapping_threads_restores_the_settings():
    inside, first_has_left, seen = threading.Event(), threading.Event(), []

    def second():
        with torch_defaults():
            inside.set()
            first_has_left.wait()
            seen.append(torch.get_default_dtype())

    thread = threading.Thread(target=second, daemon=True)
    with CALLERS["float64"]():
        with torch_defaults():
            thread.start()
            assert inside.wait(60)
        first_has_left.set()
        thread.join()
        assert (*seen, torch.get_default_dtype()) == (torch.float32, torch.float64)


def test_an_interrupted_fit_restores_the_settings():
    with CALLERS["float64"]():
        with pytest.raises(KeyboardInterrupt), torch_defaults():
            raise KeyboardInterrupt
        assert torch.get_default_dtype() == torch.float64


NO_ROOM = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"


@pytest.mark.skipif(os.name != "posix", reason="limits the size of files")
@pytest.mark.parametrize("obstacle", ["read-only", "full disk"])
def test_a_fit_works_where_the_kernels_cache_cannot_be_written(tmp_path, obstacle):
    package = tmp_path / "skhier"
    shutil.copytree(Path(skhier.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    if obstacle == "read-only":  # root ignores permissions, so files stand in the folders' way
        for marker in package.rglob("__init__.py"):
            marker.with_name("__pycache__").touch()
    (tmp_path / "home").touch()
    env = {k: v for k, v in os.environ.items() if k not in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")}
    env |= {"HOME": str(tmp_path / "home"), "PYTHONPATH": str(tmp_path)}
    script = (
        f"import skhier; {NO_ROOM if obstacle == 'full disk' else 'pass'}\n"
        "print(*skhier.MHC().fit_predict([[9, 1], [1, 9], [8, 1], [1, 8]]))"
    )
    run = subprocess.run(
        [sys.executable, "-c", script], env=env, cwd=tmp_path, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    assert run.stdout.split() == ["0", "1", "0", "1"]
    assert not list(tmp_path.rglob("*.nbc"))
