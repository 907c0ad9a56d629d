"""A person's changes that are in no file: they hold in this process, and end with it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from prompt_objects.core.definitions import Definitions, LearnedPrimitive


@dataclass(frozen=True)
class Visit:
    """`held` says, by object and capability, whether it is given or taken."""

    held: Mapping[tuple[str, str], bool] = field(default_factory=dict)
    learned: Mapping[str, LearnedPrimitive] = field(default_factory=dict)

    def over(self, definitions: Definitions) -> Definitions:
        """An object's `source` stays its file's, which is what later edits start from."""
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
