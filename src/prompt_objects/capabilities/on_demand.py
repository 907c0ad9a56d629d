"""Tools on demand: those that a request only names, until its model loads them.

This decides what a model is shown, and never what it may call: `Registry.held` decides that.
"""

import json
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from prompt_objects.core.model import Tool
from prompt_objects.journal.search.words import terms_of

# In characters. A server whose tools take more than the first is large, and the names of the tools
# of all large servers share the second.
_LARGEST_SERVER = 10_000
_ROOM_FOR_NAMES = 6_000
_LONGEST_SEARCHED = 2_000
_WEIGHT_OF_NAME = 3

# A model loads only what it can guess the use of, so each group says what it is for.
_PURPOSES = {
    "Gain tools for files, web or shell": "(add|list)_capabilit.*",
    "Make objects or code": ".*_(capability|primitive)",
    "Lasting instructions": "modify_prompt",
    "Draw a page or chart": "render_artifact",
    "Other": ".*",
}

Servers = tuple[tuple[str, tuple[Tool, ...]], ...]
"""MCP servers by name, each with those of its tools that an object holds."""


@dataclass(frozen=True)
class Offer:
    """What a request has of an object's tools. `listing` names the `deferred`, for the prompt."""

    tools: tuple[Tool, ...]
    deferred: Mapping[str, Tool]
    listing: str

    def with_loaded(self, names: Iterable[str]) -> tuple[Tool, ...]:
        """Loaded tools come last and in turn, so that no tool ever changes its place."""
        return (*self.tools, *(self.deferred[name] for name in names if name in self.deferred))

    def named(self, name: str) -> list[str]:
        """The deferred tools that a name means. The listing leaves out a server's prefix."""
        if name in self.deferred:
            return [name]
        return [each for each in self.deferred if name and each.partition("__")[2] == name]

    def search(self, words: str) -> list[str]:
        """The best first. A word counts more in a name, and more the fewer tools have it."""
        wanted = set(_terms(words))
        hits: dict[str, dict[str, int]] = {}
        for name, tool in self.deferred.items():
            about = f"{'' if '__' in name else _purpose_of(name)} {tool.description}"
            hits[name] = dict.fromkeys(wanted.intersection(_terms(about)), 1)
            hits[name] |= dict.fromkeys(wanted.intersection(_terms(name)), _WEIGHT_OF_NAME)
        counts = Counter(term for found in hits.values() for term in found)
        rarity = {term: math.log(1 + len(hits) / count) for term, count in counts.items()}
        scores = {
            name: math.fsum(weight * rarity[term] for term, weight in found.items())
            for name, found in hits.items()
            if found
        }
        return sorted(scores, key=lambda name: (-scores[name], len(name)))


@lru_cache(maxsize=256)
def offer_of(
    shown: tuple[Tool, ...],
    universals: tuple[Tool, ...],
    servers: Servers,
    wanted: frozenset[str],
    loader: Tool | None,
    small: bool,
) -> Offer:
    """`universals` are deferred, as are the tools of a large server that are not `wanted`.

    With no `loader`, nothing could be loaded, so all the servers' tools are offered. A `small`
    model is not told of the universals, as it would reach for them in place of its own tools.
    """
    tools, large = list(shown), {}
    for server, served in servers:
        if loader and sum(len(usage(tool)) for tool in served) > _LARGEST_SERVER:
            tools += (each for each in served if _is_wanted(each, wanted))
            if rest := [each for each in served if not _is_wanted(each, wanted)]:
                large[server] = rest
        else:
            tools += served
    if loader and large and loader not in shown:
        tools.append(loader)
    lines = [] if small else [*_by_purpose([tool.name for tool in universals])]
    lines += (_line(name, rest, _ROOM_FOR_NAMES // len(large)) for name, rest in large.items())
    opening = "\n\nYou have more tools. Get those that a task needs with load_tools:"
    deferred = [*universals, *(tool for rest in large.values() for tool in rest)]
    listing = "\n".join([opening, *lines]) if lines else ""
    return Offer(tuple(tools), {tool.name: tool for tool in deferred}, listing)


def mentioned(source: str) -> frozenset[str]:
    """The words of a file that may name tools. A plain word, such as think, needs backticks."""
    dotted = (each.strip(".-") for each in re.findall(r"[\w.-]+", source))
    words = {each.removeprefix("mcp__") for each in (*dotted, *re.findall(r"\w+", source))}
    names = {each for each in words if not (each.isalpha() and each[1:] == each[1:].lower())}
    return frozenset({*names, *re.findall(r"`(\w+)", source)})


def usage(tool: Tool) -> str:
    """All that a model would have known of a tool that it was offered."""
    schema = json.dumps(tool.parameters, ensure_ascii=False, separators=(",", ":"))
    return f"{tool.name}: {tool.description} Arguments: {schema}"


def _is_wanted(tool: Tool, wanted: Collection[str]) -> bool:
    server, _, own = tool.name.partition("__")
    return any(each in wanted for each in (tool.name, f"{server}.{own}", own))


def _by_purpose(names: Sequence[str]) -> Iterable[str]:
    for purpose in _PURPOSES:
        if group := [each for each in names if _purpose_of(each) == purpose]:
            yield f"{purpose}: {', '.join(group)}"


def _purpose_of(name: str) -> str:
    return next(purpose for purpose, names in _PURPOSES.items() if re.fullmatch(names, name))


def _line(server: str, tools: Sequence[Tool], room: int) -> str:
    names = []
    for tool in tools:
        name = tool.name.removeprefix(f"{server}__")
        if (room := room - len(name) - 2) < 0:
            break
        names.append(name)
    if unnamed := len(tools) - len(names):
        names.append(f"and {unnamed:,} more, which `search` finds")
    return f"MCP server {server} (each is called {server}__NAME): {', '.join(names)}"


def _terms(text: str) -> list[str]:
    return terms_of(re.sub(r"[_.-]|(?<=[a-z])(?=[A-Z])", " ", text[:_LONGEST_SEARCHED]))
