"""Between classes and the names that a saved file gives them."""

from pkgutil import resolve_name


def find_class(name: str, registry: dict[str, str]) -> type:
    """Return the class that a file calls ``name``."""
    if name not in registry:
        raise ValueError(f"it holds an unknown kind of object, {name!r}")
    return resolve_name(registry[name])


def find_name(cls: type, registry: dict[str, str]) -> str | None:
    """Return what a file calls exactly this class. Subclasses have no name."""
    for name, path in registry.items():
        if path.endswith(f".{cls.__name__}") and find_class(name, registry) is cls:
            return name
    return None
