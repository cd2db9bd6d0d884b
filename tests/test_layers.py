"""Imports point down only, and heavy libraries wait until they are needed."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import skhier

PACKAGE = Path(skhier.__file__).parent
LAYERS = [
    {"_input", "_progress", "_tree", "_version"},
    {"_builders", "_neighbors", "metrics"},
    {"_comparison", "_hyperbolic", "_multiview", "_torch"},
    {"_estimators", "active", "comparisons", "datasets", "io", "model_selection", "plot"}
    | {"preprocessing", "__init__"},
    {"cli", "__main__"},
]
LAYER_OF = {room: layer for layer, rooms in enumerate(LAYERS) for room in rooms}


def running_code(node):
    """Walk a syntax tree, leaving out what only a type checker reads."""
    if not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from running_code(child)


def imports():
    """Yield the file, its room and the dotted name, for every import in the package."""
    for path in sorted(PACKAGE.rglob("*.py")):
        parts = path.relative_to(PACKAGE).with_suffix("").parts
        package = ".".join(["skhier", *parts[:-1]])
        for node in running_code(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((path, parts[0], alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from ((path, parts[0], f"{module}.{alias.name}") for alias in node.names)


def is_allowed(room, name):
    library, inside, *_ = [*name.split("."), ""]
    if library == "skhier":
        return LAYER_OF.get(inside, LAYER_OF["__init__"]) <= LAYER_OF[room]
    if library in ("torch", "geoopt"):
        return room == "_torch"
    return library != "sklearn" or LAYER_OF[room] >= 3


def test_imports_point_down():
    found = list(imports())
    assert {room for _, room, _ in found} <= set(LAYER_OF)
    assert [(str(path), name) for path, room, name in found if not is_allowed(room, name)] == []


def test_importing_needs_neither_torch_nor_the_extras():
    heavy = {"torch", "geoopt", "matplotlib", "anndata", "mudata", "h5py", "openpyxl", "dask"}
    script = (
        "import sys; sys.modules['pandas'] = None\n"  # scikit-learn takes it if it is there
        "import skhier, skhier.io, skhier.model_selection, skhier.preprocessing\n"
        "print(*sys.modules)"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert not heavy & set(run.stdout.split())


def test_every_public_module_is_an_attribute_after_a_bare_import():
    public = [room for room in LAYER_OF if room[0] != "_" and room != "cli"]
    script = f"import skhier; [getattr(skhier, room).__all__ for room in {public}]"
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
