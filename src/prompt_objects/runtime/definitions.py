"""The definitions in force: those of the files, a program's own primitives, and unsaved edits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from prompt_objects.capabilities.registry import Registry, registry_for
from prompt_objects.core.definitions import Definitions, LearnedPrimitive
from prompt_objects.core.primitive import Primitive
from prompt_objects.environment.loading.loader import Loader
from prompt_objects.runtime.given_primitives import GivenPrimitives

# A run in progress sees an edit to a file at most this late. A new message always sees it.
RESCAN_SECONDS = 0.25


@dataclass(frozen=True)
class Overlay:
    """A person's unsaved edits, which last only as long as this process.

    `held` says, by object and capability, whether the capability is given or taken away.
    """

    held: Mapping[tuple[str, str], bool] = field(default_factory=dict)
    learned: Mapping[str, LearnedPrimitive] = field(default_factory=dict)

    def apply(self, definitions: Definitions) -> Definitions:
        """An object's `source` stays that of its file, because later edits start from it."""
        if not (self.held or self.learned):
            return definitions
        objects = dict(definitions.objects)
        for (po_name, name), is_held in self.held.items():
            if po := objects.get(po_name):
                others = tuple(each for each in po.capabilities if each != name)
                # Where a file has no such key, an edit would write out all that the object holds.
                config = po.config if po.capabilities else {"capabilities": [], **po.config}
                held = others + (name,) * is_held
                objects[po_name] = replace(po, capabilities=held, config=config)
        return replace(
            definitions, objects=objects, learned={**self.learned, **definitions.learned}
        )


class LiveDefinitions:
    def __init__(self, loader: Loader, primitives: Sequence[Primitive]) -> None:
        self.loader, self._given = loader, GivenPrimitives(primitives)
        self._overlay = Overlay()
        self._cached: tuple[Definitions, Overlay, Registry] | None = None

    @property
    def overlay(self) -> Overlay:
        return self._overlay

    def edit_overlay(self, **changes: Any) -> None:
        self._overlay = replace(self._overlay, **changes)

    def registry(self, max_age: float = RESCAN_SECONDS) -> Registry:
        written, overlay, cached = self.loader.current(max_age), self._overlay, self._cached
        if not cached or cached[0] is not written or cached[1] is not overlay:
            cached = self._cached = (written, overlay, self.registry_of(overlay.apply(written)))
        return cached[2]

    def registry_of(self, definitions: Definitions) -> Registry:
        """Adds the primitives that were given in code."""
        return registry_for(self._given.added_to(definitions))
