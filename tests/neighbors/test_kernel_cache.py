import numba
import pytest

from skhier._jit import kernel


def double(value):
    return 2 * value


@pytest.mark.parametrize("share", [0, 0.5])
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_truncated_cache_is_compiled_anew_and_repaired(tmp_path, monkeypatch, suffix, share):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert kernel(double)(1) == 2
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    for n_hits in (0, 1):
        compiled = kernel(double)
        assert compiled(2) == 4
        assert sum(compiled.stats.cache_hits.values()) == n_hits
