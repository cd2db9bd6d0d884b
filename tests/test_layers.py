"""The rules of docs/architecture.md on who may import and touch what."""

import ast
import subprocess
import sys
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import skhier
from skhier._saving import stored

PACKAGE = Path(skhier.__file__).parent
METHODS = {"_cmhhc", "_hyphc", "_mhc", "_quadruplet"}
LAYERS = [
    {"_device", "_files", "_jit", "_progress", "_threads", "_version"},
    {"_input"},
    {"_explorer", "_neighbors", "_tree"},
    {"_levels", "_reduction"},
    {"_saving"},
    {"_base"},
    {"metrics"},
    {"_disk"},
    METHODS,
    {"_taxonomy"},
    {"active", "comparisons", "datasets", "io", "model_selection", "plot", "preprocessing"},
    {"__init__"},
    {"cli", "__main__"},
]
LAYER_OF = {folder: layer for layer, folders in enumerate(LAYERS) for folder in folders}
# Each subcommand has the first two, and each family of stored models may have the others.
HOOKS = {("cli", "add_options"), ("cli", "run")}
HOOKS |= {("_saving", table) for table in vars(stored) if table.isupper()}
BY_STRING = ("getattr", "hasattr", "setattr")
SOURCES = {
    path.relative_to(PACKAGE).with_suffix("").parts: ast.parse(path.read_text(encoding="utf-8"))
    for path in sorted(PACKAGE.rglob("*.py"))
}


def running_code(node):
    """Walk a syntax tree, leaving out what only a type checker reads."""
    if not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from running_code(child)


def imports():
    """Yield the parts of the importing module and of the imported name, for every import."""
    for module, tree in SOURCES.items():
        package = ".".join(["skhier", *module[:-1]])
        for node in running_code(tree):
            if isinstance(node, ast.Import):
                yield from ((module, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                source = resolve_name("." * node.level + (node.module or ""), package)
                yield from ((module, [*source.split("."), alias.name]) for alias in node.names)


def imports_between_folders():
    return {
        (module[0], name[1] if name[1] in LAYER_OF else "__init__")
        for module, name in imports()
        if name[0] == "skhier" and len(name) > 1 and name[1] != module[0]
    }


def test_imports_point_down():
    assert {module[0] for module in SOURCES} <= set(LAYER_OF)
    assert {(a, b) for a, b in imports_between_folders() if LAYER_OF[a] < LAYER_OF[b]} == set()


def import_graph():
    """Map each module to those of the package that it imports."""
    modules = {module[: -1 if module[-1] == "__init__" else None]: module for module in SOURCES}
    graph = defaultdict(set)
    for module, (package, *name) in imports():
        source = modules.get(tuple(name)) or modules.get(tuple(name[:-1]))
        if package == "skhier" and name and source not in (None, module):
            graph[module].add(source)
    return graph


def test_no_modules_import_each_other_in_a_circle():
    graph = import_graph()
    TopologicalSorter(graph).prepare()
    graph["_input", "views"].add(("_cmhhc", "estimator"))
    with pytest.raises(CycleError):
        TopologicalSorter(graph).prepare()


def test_methods_never_import_each_other():
    assert {pair for pair in imports_between_folders() if set(pair) <= METHODS} == set()


def test_torch_stays_in_its_folders():
    users = {module for module, name in imports() if name[0] == "torch"}
    assert {m for m in users if "torch" not in m[:-1]} == {("_device",), ("_neighbors", "cuda")}


def top_level_names(tree):
    for node in tree.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                yield from (n.id for n in ast.walk(target) if isinstance(n, ast.Name))


def shared_names(sources):
    """Return the importable functions, classes and constants that several modules define."""
    homes = defaultdict(set)
    for module, tree in sources.items():
        for name in top_level_names(tree):
            if not name.startswith("_") and (module[0], name) not in HOOKS:
                homes[name].add("/".join(module))
    return {name: modules for name, modules in homes.items() if len(modules) > 1}


def defined_attributes(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef):
            yield from top_level_names(node)
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            if is_own(node.value):
                yield node.attr
        elif isinstance(node, ast.Call) and ast.unparse(node.func) == "self.__dict__.update":
            yield from (keyword.arg for keyword in node.keywords if keyword.arg)


def used_attributes(tree):
    """Yield the names that are imported, or looked up on something other than ``self``."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and not is_own(node.value):
            yield node.attr
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.Call) and ast.unparse(node.func) in BY_STRING:
            owner, name, *_ = node.args
            if isinstance(name, ast.Constant) and not is_own(owner):
                yield name.value


def is_own(node):
    """A subclass may use what it inherits. ``twin`` is the copy of itself that a fit fills."""
    return ast.unparse(node) in ("self", "cls", "super()", "twin")


def foreign_private_names(sources):
    """Return each module's uses of private names that only other folders define."""
    owners = defaultdict(set)
    for module, tree in sources.items():
        for name in defined_attributes(tree):
            if name.startswith("_") and not name.endswith("__"):
                owners[name].add(module[0])
    return {
        ("/".join(module), name)
        for module, tree in sources.items()
        for name in used_attributes(tree)
        if name in owners and module[0] not in owners[name]
    }


def test_no_two_things_share_a_name():
    assert shared_names(SOURCES) == {}


def test_no_module_reaches_into_another_folder():
    assert foreign_private_names(SOURCES) == set()


@pytest.mark.parametrize("code", ["def read_view(): ...", "class read_view: ...", "read_view = 1"])
def test_a_planted_namesake_is_noticed(code):
    found = shared_names(SOURCES | {("plot", "planted"): ast.parse(code)})
    assert found["read_view"] == {"_input/views", "plot/planted"}


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("model._check_new_views(X)", "_check_new_views"),
        ("views._priors = {}", "_priors"),
        ("taxonomy._placer_", "_placer_"),
        ("hasattr(model, '_fingerprints_')", "_fingerprints_"),
        ("from .._saving.old_names import _find_moved", "_find_moved"),
    ],
)
def test_a_planted_reach_is_noticed(code, name):
    assert ("plot/planted", name) in foreign_private_names(
        SOURCES | {("plot", "planted"): ast.parse(code)}
    )


def test_importing_needs_neither_torch_nor_the_extras():
    heavy = {"torch", "matplotlib", "anndata", "mudata", "h5py", "openpyxl", "dask"}
    script = (
        "import sys, skhier, skhier.io, skhier.model_selection, skhier.preprocessing\n"
        "from skhier import *\n"
        "print(*sys.modules)"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert not heavy & set(run.stdout.split())


def test_every_public_module_is_an_attribute_after_a_bare_import():
    public = [folder for folder in LAYER_OF if folder[0] != "_" and folder != "cli"]
    script = f"import skhier; [getattr(skhier, name).__all__ for name in {public}]"
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


def test_every_kernel_is_compiled_through_one_decorator():
    compilers = {"jit", "njit", "vectorize", "guvectorize"}
    users = {module for module, name in imports() if name[0] == "numba" and name[-1] in compilers}
    assert users == {("_jit",)}
