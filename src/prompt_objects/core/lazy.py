"""Importing a package's names on first use, so that the command line starts without them."""

import ast
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path


def lazy_names(package: str) -> Callable[[str], object]:
    """A `__getattr__` for the names that the package imports under `TYPE_CHECKING`."""

    @cache
    def modules() -> dict[str, str | None]:
        tree = ast.parse(Path(sys.modules[package].__file__ or "").read_bytes())
        imports = (node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom))
        return {alias.name: node.module for node in imports for alias in node.names}

    def load(name: str) -> object:
        if not (module := modules().get(name)):
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(module), name)

    return load
