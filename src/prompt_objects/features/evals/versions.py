"""A name for all that the result of a case depends on, apart from the case itself."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from prompt_objects.capabilities.mcp.reference import McpReference
from prompt_objects.capabilities.registry import Registry
from prompt_objects.capabilities.skills import LOAD_SKILL, skill_files
from prompt_objects.core.callables import source_of
from prompt_objects.core.definitions import PromptObject
from prompt_objects.core.errors import PromptObjectsError
from prompt_objects.core.text import digest
from prompt_objects.core.version import __version__
from prompt_objects.runtime.host import Host
from prompt_objects.runtime.process.blocking import in_own_thread

# Any other key of the manifest counts, so that a new one is not forgotten.
_NO_MATTER = {
    *("name", "description", "default_po", "fallback_models", "notify_url", "public_url"),
    *("webhooks", "channels"),
    # These count below, as far as they concern the subject.
    *("model", "workdir", "mcp_servers", "limits"),
}
# Not dollars or time: who raises those to let a check end must not lose what it has paid for.
_LIMITS = {"model_calls", "tool_calls", "stored_mb", "depth", "context_tokens", "keep_results"}


async def version_of(
    host: Host, registry: Registry, subject: str, model: str | None, workdir: Path
) -> str:
    definitions, reached = registry.definitions, _reached(registry, subject)
    manifest = definitions.manifest
    parts: list[object] = [__version__, subject, str(workdir), definitions.trusted]
    parts += [manifest.model_dump(exclude=_NO_MATTER), manifest.limits.model_dump(include=_LIMITS)]
    for name in reached:
        capability = registry.find(name)
        parts.append(capability and capability.tool)
        if po := definitions.objects.get(name):
            parts += [po.source, po.body]
            with suppress(PromptObjectsError):  # Then its cases end in errors, which say why.
                parts.append(await host.models.choose(po, model))
            parts += [list(registry.held(po)), registry.offered(po), _day_shown(host, registry, po)]
        if learned := definitions.learned.get(name):
            parts.append(learned.source)
        if isinstance(capability, McpReference):
            parts.append(manifest.mcp_servers[capability.server].model_dump())
    parts += await in_own_thread(lambda: list(_files(host, registry, reached)))
    return digest(repr(parts))[:24]


def _reached(registry: Registry, subject: str) -> list[str]:
    """The subject, and all that it can call, directly or not."""
    definitions, reached, waiting = registry.definitions, set[str](), [subject]
    while waiting:
        if (name := waiting.pop()) in reached:
            continue
        reached.add(name)
        if po := definitions.objects.get(name):
            waiting += registry.held(po)
        if learned := definitions.learned.get(name):
            waiting += filter(registry.find, set(re.findall(r"\w+", learned.source)))
        if name in definitions.primitives:
            waiting += definitions.learned  # A person's code can run any of them.
    return sorted(reached)


def _day_shown(host: Host, registry: Registry, po: PromptObject) -> int:
    return int(host.clock() // 86_400) if registry.sees_time(po) else 0


def _files(host: Host, registry: Registry, reached: list[str]) -> Iterator[object]:
    """A person's Python, with the helpers that it may import, and the skills."""
    definitions = registry.definitions
    if primitives := [definitions.primitives[n] for n in reached if n in definitions.primitives]:
        yield sorted(host.definitions.loader.running().items())
    for primitive in primitives:
        file, line = source_of(primitive.function)
        yield primitive.policy, line
        with suppress(OSError):  # That of a plug-in, or of the program that gave it.
            yield Path(file).read_bytes()
    for skill in definitions.skills.values() if LOAD_SKILL in reached else ():
        yield skill
        folder = (definitions.root / skill.path).parent.resolve()
        for name in skill_files(folder):
            with suppress(OSError):
                status = (folder / name).stat()
                yield name, status.st_size, status.st_mtime_ns
