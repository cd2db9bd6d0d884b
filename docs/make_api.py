"""Write docs/api.md from the docstrings of the public names."""

import inspect
import re
from importlib import import_module
from pathlib import Path

PAGE = Path(__file__).with_name("api.md")
MODULES = (
    "skhier",
    "skhier.metrics",
    "skhier.model_selection",
    "skhier.preprocessing",
    "skhier.comparisons",
    "skhier.active",
    "skhier.datasets",
    "skhier.io",
    "skhier.plot",
)
LIST_SECTIONS = {"Parameters", "Attributes", "Returns", "Raises", "Warns", "Yields", "See Also"}


def to_markdown(docstring):
    """Convert the part of numpydoc that this package uses."""
    intro, *rest = re.split(r"^(\w[\w ]*)\n-{3,}\n", docstring, flags=re.MULTILINE)
    parts = [inline(intro.strip())]
    for title, body in zip(rest[::2], rest[1::2], strict=True):
        if title == "Examples":
            text = f"```pycon\n{body.strip()}\n```"
        elif title in LIST_SECTIONS:
            text = "\n".join(map(list_item, re.split(r"\n+(?=\S)", body.strip())))
        else:
            text = inline(body.strip())
        parts.append(f"**{title}**\n\n{text}")
    return "\n\n".join(parts)


def list_item(entry):
    heading, _, description = entry.partition("\n")
    name, _, kind = heading.partition(" : ")
    item = f"- `{name}`" + (f" ({kind})" if kind else "")
    return item + (f": {inline(' '.join(description.split()))}" if description else "")


def inline(text):
    return re.sub(r":\w+:`~?", "`", text).replace("``", "`")


def signature(function):
    """The call without its annotations, which the docstring gives in words."""
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return str(inspect.Signature(bare))


def own_members(cls):
    """The public methods and properties that skhier, not scikit-learn, gives a class."""
    members = {}
    for base in reversed(cls.__mro__):
        if base.__module__.startswith("skhier"):
            members |= {name: getattr(cls, name) for name in vars(base) if name[0] != "_"}
    return {
        name: member
        for name, member in members.items()
        if (inspect.isroutine(member) or isinstance(member, property))
        and not name.endswith("_request")
        and member.__doc__
    }


def describe(name, value, level):
    call = "" if isinstance(value, property) else f"```text\n{name}{signature(value)}\n```\n\n"
    return f"{'#' * level} `{name}`\n\n{call}{to_markdown(inspect.getdoc(value))}"


def render():
    """Return the page. What several classes inherit is described under the first."""
    blocks = ["# API reference", "Written from the docstrings by `python docs/make_api.py`."]
    seen = {}
    for module in map(import_module, MODULES):
        blocks.append(f"## `{module.__name__}`")
        for name in module.__all__:
            value = getattr(module, name)
            if not callable(value) or value in seen:
                continue
            seen[value] = name
            blocks.append(describe(name, value, 3))
            inherited = []
            for attribute, member in own_members(value).items() if inspect.isclass(value) else ():
                if member in seen:
                    inherited.append(f"`{seen[member]}`")
                else:
                    seen[member] = f"{name}.{attribute}"
                    blocks.append(describe(seen[member], member, 4))
            if inherited:
                blocks.append(f"`{name}` also has the members described as {', '.join(inherited)}.")
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
