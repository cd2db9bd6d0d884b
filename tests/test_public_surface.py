"""What a release offered is still offered: names, signatures and flags may only be added to.

``python -m tests.test_public_surface`` records today's surface, and is run for a release.
"""

import contextlib
import inspect
import io
import json
import re
from importlib import import_module
from pathlib import Path

import pytest

from skhier.cli import main

RECORD = Path(__file__).with_name("public_surface.json")
MODULES = ["", ".active", ".comparisons", ".datasets", ".io", ".metrics", ".model_selection"]
MODULES += [".plot", ".preprocessing"]
COMMANDS = [
    "cut",
    "plot",
    *("taxonomy", "edit", "update", "place", "suggest"),
    *(f"fit --method {m}" for m in ("cmhhc", "hyphc", "mhc", "4-al", "4k-al")),
]


def parameters_of(function):
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
        for p in inspect.signature(function).parameters.values()
    ]


def signatures():
    """Map each public name to its parameters, or to None if it is not called."""
    found = {}
    for module in (import_module(f"skhier{suffix}") for suffix in MODULES):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            found[path] = parameters_of(value) if callable(value) else None
            for member in dir(value) if inspect.isclass(value) else ():
                if not member.startswith("_"):
                    method = getattr(value, member)
                    ours = callable(method) and "skhier" in str(inspect.getmodule(method))
                    found[f"{path}.{member}"] = parameters_of(method) if ours else None
    return found


def flags_of(command):
    with contextlib.redirect_stdout(io.StringIO()) as text, contextlib.suppress(SystemExit):
        main([*command.split(), "--help"])
    options = re.findall(r"^  (-\S.*?)(?:  |$)", text.getvalue(), re.M)
    return sorted({flag for line in options for flag in re.findall(r"(?<!\S)--?[\w-]+", line)})


def breaks(old, new):
    """How a call that suited the ``old`` parameters could fail with the ``new`` ones."""
    today = {name: (place, kind, default) for place, (name, kind, default) in enumerate(new)}
    problems = []
    for place, (name, kind, default) in enumerate(old):
        if name not in today:
            problems.append(f"{name} is gone")
        elif kind == "POSITIONAL_OR_KEYWORD" and today[name][:2] != (place, kind):
            problems.append(f"{name} has moved")
        elif default is not None and today[name][2] is None:
            problems.append(f"{name} has lost its default")
    for name in today.keys() - {name for name, *_ in old}:
        if today[name][2] is None and not today[name][1].startswith("VAR"):
            problems.append(f"{name} is new and required")
    return problems


def test_every_released_call_still_binds():
    released, today = json.loads(RECORD.read_text())["signatures"], signatures()
    assert released.keys() - today.keys() == set()
    found = {name: breaks(old, today[name]) for name, old in released.items() if old is not None}
    assert {name: problems for name, problems in found.items() if problems} == {}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_released_flag_is_still_there(command):
    assert set(json.loads(RECORD.read_text())["flags"][command]) <= set(flags_of(command))


@pytest.mark.parametrize(
    "changed", [lambda a: 0, lambda b, a=0: 0, lambda a, b: 0, lambda a, b=1, *, c: 0]
)
def test_a_break_is_noticed(changed):
    assert breaks(parameters_of(lambda a, b=1: 0), parameters_of(changed))


if __name__ == "__main__":
    parts = {"signatures": signatures(), "flags": {c: flags_of(c) for c in COMMANDS}}
    blocks = (
        f'"{part}": {{\n'
        + ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
        for part, entries in parts.items()
    )
    RECORD.write_text("{" + "},\n".join(blocks) + "}}\n")
