"""What an environment holds and may do, found without running any of its code."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

from sqlalchemy import func, select

from prompt_objects.app.admin.archive import is_in_use
from prompt_objects.app.journals import open_journal
from prompt_objects.capabilities.registry import Registry
from prompt_objects.core.definitions import Definitions
from prompt_objects.environment.layout import SCRIPTS, files_in
from prompt_objects.environment.loading.loader import Loader
from prompt_objects.environment.loading.permissions import powers
from prompt_objects.environment.location import Location
from prompt_objects.environment.versioning.history import GitHistory
from prompt_objects.journal.db.schema import artifacts, env_data, runs, threads
from prompt_objects.journal.ruby import sessions as gem_sessions

_COUNTED = {"threads": threads, "runs": runs, "values": env_data, "artifacts": artifacts}


def summarise(location: Location) -> dict[str, Any]:
    library = Loader(location, only_reading=True)
    definitions = library.current()
    scripts = [f"{SCRIPTS}/{each.name}" for each in files_in(location.root / SCRIPTS, ".py")]
    code = [*library.code(), *scripts]
    database = open_journal(location).database
    with closing(database), database.snapshot() as connection:
        counts = {
            noun: connection.scalar(select(func.count()).select_from(table))
            for noun, table in _COUNTED.items()
        }
        from_gem = gem_sessions.report(connection)
    return {
        "name": location.name,
        "path": str(location.root),
        "description": definitions.manifest.description,
        "objects": list(definitions.objects),
        "learned": list(definitions.learned),
        "skills": list(definitions.skills),
        "needs_port": list(definitions.unavailable),
        "counts": {"commits": len(GitHistory(location).log())} | counts,
        "in_use": is_in_use(location),
        "from_gem": from_gem and str(from_gem),
        "trusted": location.trusted,
        "powers": [
            {"kind": kind, "detail": detail}
            for kind, detail in (*powers(code, definitions), *_listed_grants(definitions))
        ],
    }


def _listed_grants(definitions: Definitions) -> Iterator[tuple[str, str]]:
    """The guarded primitives that each object may call unasked."""
    registry = Registry(definitions)
    for po in definitions.objects.values():
        policies = {name: each.policy for name, each in registry.held(po).items()}
        if names := [
            name for name, policy in policies.items() if policy.guarded and not policy.asks
        ]:
            yield "grant", f"{po.name}: {', '.join(names)}"
