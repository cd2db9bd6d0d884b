"""Run every benchmark that needs only the data, one at a time, and rewrite docs/benchmarks/."""

import subprocess
import sys
from pathlib import Path

from harness import parse_arguments

SCRIPTS = (
    *("levels", "hierarchies", "stages", "constants", "label_free", "names", "new_rows"),
    *("guidance", "curation", "explorer", "mixed_table", "files", "hyphc", "comparisons"),
    *("studies", "judgments", "speed", "larger_than_memory", "neighbors", "trees"),
    *("whole_job", "growth", "single_cell_peers"),
)

if __name__ == "__main__":
    arguments = parse_arguments(__doc__, SCRIPTS)
    for script in arguments.only:
        path = Path(__file__).with_name(f"{script}.py")
        subprocess.run([sys.executable, path, arguments.data], check=True)
