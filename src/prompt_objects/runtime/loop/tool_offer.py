"""The tools of a run's requests, and the call by which its model loads more."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from prompt_objects.capabilities.on_demand import Offer, offer_of, usage
from prompt_objects.capabilities.universal import ALIASES
from prompt_objects.core.capability import Result
from prompt_objects.core.errors import Denied, InvalidInput, NotFound, PromptObjectsError, suggest
from prompt_objects.core.text import clip, one_line
from prompt_objects.runtime.loop.execution import Execution

_MOST_NAMES = 50
_LOADED_BY_SEARCH = 5
_NAMED_BY_SEARCH = 25
_LONGEST_USAGE = 4_000


async def offer_for(execution: Execution, *, small: bool = False) -> Offer:
    registry, po = execution.host.registry(), execution.po
    return offer_of(
        registry.offered(po, small=small, has_cut_result=bool(execution.thread.cut_results)),
        registry.deferred(po, small=small),
        await execution.host.mcp.offered(registry.held(po).values()),
        registry.wanted(po),
        registry.loader,
        small,
    )


async def load_tools(execution: Execution, names: Sequence[str], search: str) -> Result:
    if not (names or search.strip()) or len(names) > _MOST_NAMES:
        raise InvalidInput(f"Give up to {_MOST_NAMES} `names`, or words to `search` for.")
    offer = await offer_for(execution)
    loads: list[str] = []
    notes: list[str] = []
    for name in dict.fromkeys(names):
        if found := offer.named(name):
            loads += found
            continue
        try:
            loads += _held_under(execution, offer, name, notes)
        except Denied as error:
            notes.append(str(error))
        except NotFound:
            notes.append(
                f"There is no tool {one_line(name, 80)!r}. {suggest(name, offer.deferred)}"
            )
    if search.strip():
        found = await asyncio.to_thread(offer.search, search)
        # Those that it has are passed over, so that asking again gives the next best.
        found = [each for each in found if each not in execution.thread.loaded_tools]
        loads += found[:_LOADED_BY_SEARCH]
        if others := found[_LOADED_BY_SEARCH:_NAMED_BY_SEARCH]:
            notes.append(f"Other matches, not loaded: {', '.join(others)}.")
        elif not found:
            notes.append("No further tool matches. Try other words, or a name from your prompt.")
    loaded = tuple(dict.fromkeys(loads))
    if not loaded:
        return Result.error(" ".join(notes))
    return Result("\n".join([f"You can now call: {', '.join(loaded)}.", *notes]), loads=loaded)


def _held_under(execution: Execution, offer: Offer, name: str, notes: list[str]) -> list[str]:
    """Another spelling of a deferred tool, or a tool that needs no loading."""
    registry = execution.host.registry()
    own = registry.require(execution.po, ALIASES.get(name, name)).tool.name
    if own in offer.deferred or any(tool.name == own for tool in offer.tools):
        return [own]
    if registry.kind(own) != "mcp" or "__" in own:
        raise NotFound(name)
    notes.append(f"{own} is a server. Name some of its tools, or give words to `search` for.")
    return []


async def with_usage(execution: Execution, name: str, failure: Result) -> Result:
    """A model that calls a tool without loading it has had to guess its arguments or full name."""
    kind = execution.host.registry().kind(name)
    if kind not in ("universal", "mcp", None) or name in execution.thread.loaded_tools:
        return failure
    with suppress(PromptObjectsError):  # The failure may be that its file no longer loads.
        offer = await offer_for(execution)
        if meant := offer.named(name):
            shown = clip(usage(offer.deferred[meant[0]]), _LONGEST_USAGE)
            return replace(failure, text=f"{failure.text}\n\nHow to call {shown}")
    return failure
