"""CMHHC on a GPU against the CPU of the same machine."""

import numpy as np
import torch
from harness import SEEDS, load_set, parse_arguments, timed, write_table

from skhier import CMHHC, dendrogram_purity_score
from skhier.datasets import make_nested_views


def compare(name, views, y, seeds):
    figures = []
    for device in ("cuda", "cpu"):
        fits = [timed(CMHHC(random_state=seed, device=device).fit, views) for seed in seeds]
        figures.append(
            np.mean(
                [(seconds, 100 * dendrogram_purity_score(y, model)) for model, seconds in fits],
                axis=0,
            )
        )
    (seconds, on_gpu), (cpu_seconds, on_cpu) = figures
    return [name, f"{seconds:.1f} s", f"{cpu_seconds:.1f} s", f"{on_gpu:.1f}", f"{on_cpu:.1f}"]


if __name__ == "__main__":
    folder = parse_arguments(__doc__, ["all"]).data
    for device in ("cuda", "cpu"):  # load the libraries and the kernels
        CMHHC(align_steps=10, device=device).fit(make_nested_views(40_000)[0])
    large, levels = make_nested_views(1_000_000, random_state=0)
    rows = [
        compare("multi_fashion", *load_set(folder, "multi_fashion"), SEEDS),
        compare("1,000,000 nested rows", large, levels[:, -1], SEEDS[:1]),
    ]
    cpu = f"{torch.get_num_threads()} CPU threads"
    write_table("gpu", ["", torch.cuda.get_device_name(), cpu, "purity, GPU", "purity, CPU"], rows)
