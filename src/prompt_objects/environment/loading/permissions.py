"""What trust switches on, and the definitions without it."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from prompt_objects.core.definitions import Definitions, Limits, Manifest, Problem
from prompt_objects.core.durations import format_duration
from prompt_objects.environment.formats.manifest import BOOKKEEPING
from prompt_objects.environment.layout import MANIFEST

# An allow list, so that a new setting is off until it is known to be harmless.
_HARMLESS = (
    *("name", "description", "default_po", "limits", "stdlib", *BOOKKEEPING),
    *("model", "model_settings", "fallback_models", "untrusted"),
)
_SERVERS = ("mcp_servers", "webhooks", "providers", "channels")
_DECORATED = re.compile(r"^@.*\bprimitive\b.*\n(?:[ \t)@].*\n){0,20}(?:async )?def (\w+)", re.M)


def powers(code: Iterable[str], definitions: Definitions) -> Iterator[tuple[str, str]]:
    """The kind and description of each thing that trust would switch on."""
    yield from (("code", path) for path in code)
    stated = definitions.manifest.model_dump(mode="json", exclude_defaults=True)
    for key, value in stated.items():
        if value and key not in _HARMLESS:
            kind = "server" if key in _SERVERS else "grant"
            yield (
                "code" if key == "plugins" else kind,
                f"{key}: {json.dumps(value, ensure_ascii=False)}",
            )
    yield from (("limit", each) for each in _raised(definitions.manifest.limits))
    for po in definitions.objects.values():
        if timer := po.autonomous:
            when = f"every {format_duration(timer.interval)}" if timer.interval else timer.cron
            yield "timer", f"{po.name}: {when}"
        if po.improve:
            yield "timer", f"{po.name}: improves itself {po.improve.when}"
        if po.context_files:
            yield "grant", f"{po.name}: context_files: {json.dumps(po.context_files)}"
        yield from (("limit", f"{po.name}: {each}") for each in _raised(po.limits))


def untrusted(definitions: Definitions, python: dict[str, str], name: str) -> Definitions:
    """The definitions less those things. The runtime itself holds back timers and calls."""
    advice = f"`prompt_objects env info {name}` lists what `env trust {name}` would switch on."
    warning = Problem(
        path=MANIFEST,
        line=None,
        severity="warning",
        message="This environment was imported and is not trusted, so its Python, servers, timers "
        f"and grants are off, and each guarded call asks. {advice}",
    )
    settings = {key: value for key, value in definitions.manifest if key in _HARMLESS}
    off = f"It is Python, which is off until this environment is trusted. {advice}"
    names = (each for source in python.values() for each in _DECORATED.findall(source))
    return replace(
        definitions,
        trusted=False,
        manifest=Manifest(**settings | {"limits": _capped(definitions.manifest.limits)}),
        objects={
            n: replace(po, limits=_capped(po.limits), context_files=())
            for n, po in definitions.objects.items()
        },
        unavailable={**definitions.unavailable, **dict.fromkeys(names, off)},
        problems=(warning, *definitions.problems),
    )


def _above_default(limits: Limits) -> dict[str, float]:
    bounded = ((key, default) for key, default in Limits() if default is not None)
    return {key: default for key, default in bounded if getattr(limits, key) > default}


def _capped(limits: Limits) -> Limits:
    return limits.model_copy(update=_above_default(limits))


def _raised(limits: Limits) -> list[str]:
    return [f"{k} {getattr(limits, k):g}, not {v:g}" for k, v in _above_default(limits).items()]
