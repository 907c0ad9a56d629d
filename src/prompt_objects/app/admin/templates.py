"""Making an environment from a template: one of ours, a plug-in's, or any folder."""

import os
from pathlib import Path

from prompt_objects.core.errors import InvalidInput, NotFound, log, suggest
from prompt_objects.core.plugins import PluginTemplate
from prompt_objects.environment.copies import create
from prompt_objects.environment.files import FileError
from prompt_objects.environment.home import Home
from prompt_objects.environment.layout import MANIFEST, OBJECTS
from prompt_objects.environment.location import Location
from prompt_objects.templates import FOLDER, TEMPLATES


def list_templates() -> dict[str, str]:
    """Descriptions by name."""
    return TEMPLATES | {name: each.description for name, each in _of_plugins().items()}


def template_path(name: str) -> Path:
    """A name wins over a folder of that name; `./name` means the folder."""
    if name.lower() in TEMPLATES:
        return FOLDER / name.lower()
    offered = {} if os.sep in name else _of_plugins()
    found = offered.get(name.lower())
    folder = found.folder if found else Path(os.path.expanduser(name))  # noqa: PTH111
    if not (name and os.path.isdir(folder)):  # noqa: PTH112 (it never raises)
        if found or os.sep in name:
            raise NotFound(f"There is no folder {str(folder)!r}. Check the template's path.")
        raise NotFound(f"There is no template {name!r}. {suggest(name, [*TEMPLATES, *offered])}")
    if not any((folder / each).exists() for each in (OBJECTS, MANIFEST)):
        raise InvalidInput(
            f"{folder} is no template: it has neither {OBJECTS}/ nor {MANIFEST}. "
            "To copy a plain folder of objects, use `prompt_objects env clone`."
        )
    return folder.resolve()


def default_environment(home: Home) -> Location:
    """The default environment, made on first use from `demo` and the assistant of `minimal`."""
    return create.default_environment(home, [FOLDER / n for n in ("demo", "minimal", "default")])


def _of_plugins() -> dict[str, PluginTemplate]:
    """There is no manifest yet to list plug-ins, so this imports every installed one."""
    from prompt_objects.environment.loading.plugins import installed_plugins, load_plugin

    found: dict[str, PluginTemplate] = {}
    for name in sorted(installed_plugins()):
        if isinstance(exports := load_plugin(name), FileError):
            log.warning("The plug-in %s does not load. %s", name, exports)
        else:
            found = {t.name: t for t in exports.templates if t.name not in TEMPLATES} | found
    return found
