"""Importing plug-ins: modules that installed packages name in an entry point."""

import sys
from importlib import import_module, invalidate_caches
from importlib.metadata import EntryPoint, entry_points

from prompt_objects.core.errors import explain, suggest
from prompt_objects.core.text import one_line
from prompt_objects.environment.files import FileError
from prompt_objects.environment.loading.python_files import Exports, exports_of

GROUP = "prompt_objects.plugins"


def installed_plugins() -> dict[str, EntryPoint]:
    invalidate_caches()  # One may have been installed since we started.
    return {_normal(each.name): each for each in entry_points(group=GROUP)}


def load_plugin(name: str) -> Exports | FileError:
    if not (entry := (installed := installed_plugins()).get(_normal(name))):
        hint = f" {suggest(name, installed)}" if installed else ""
        return FileError(
            f"It is not installed.{hint} Install its package for {sys.executable}, then "
            "restart or save manifest.yml again. Or take it out of `plugins`."
        )
    try:
        exports = exports_of(import_module(entry.module))
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        return FileError(
            f"Importing {entry.module} failed ({one_line(explain(error), 300)}). Mend or reinstall "
            "its package, then restart or save manifest.yml again. Or take it out of `plugins`."
        )
    if exports == Exports():
        return FileError(f"{entry.module} offers nothing. Import what it should offer into it.")
    return exports


def _normal(name: str) -> str:
    return name.lower().replace("_", "-")
