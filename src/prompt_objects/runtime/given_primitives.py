"""The primitives that a program gives in code. They get the checks that those in files get."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from prompt_objects.capabilities.registry import problem_of
from prompt_objects.core.definitions import Definitions
from prompt_objects.core.errors import log
from prompt_objects.core.primitive import Primitive
from prompt_objects.environment.loading.python_files import name_fault, type_fault


class GivenPrimitives:
    """A fault is a problem and no exception, as the program may never call that primitive."""

    def __init__(self, primitives: Sequence[Primitive]) -> None:
        self._given = {each.name: each for each in primitives}
        self._unusable = {n: fault for n, p in self._given.items() if (fault := type_fault(p))}
        self._warnings = [(n, fault) for n, p in self._given.items() if (fault := name_fault(p))]
        counts = Counter(each.name for each in dict.fromkeys(primitives))
        self._warnings += [
            (name, f"Two of the `primitives` are named {name}, and the last wins. Rename one.")
            for name, count in counts.items()
            if count > 1
        ]
        for _, message in (*self._unusable.items(), *self._warnings):
            log.warning("%s", message)

    def added_to(self, definitions: Definitions) -> Definitions:
        if not self._given:
            return definitions
        root, warnings = definitions.root, list(self._warnings)
        usable = {name: each for name, each in self._given.items() if name not in self._unusable}
        for name, each in usable.items():
            if (hidden := definitions.primitives.get(name, each)) is not each:
                path = problem_of(hidden, root, "").path
                warnings.append((name, f"The given {name} hides the one in {path}. Rename one."))
        problems = [
            *(problem_of(self._given[n], root, m, "error") for n, m in self._unusable.items()),
            *(problem_of(self._given[name], root, message) for name, message in warnings),
        ]
        # A file's primitive must not run in place of a given one that cannot.
        kept = {n: each for n, each in definitions.primitives.items() if n not in self._given}
        return replace(
            definitions,
            primitives=kept | usable,
            unavailable={**definitions.unavailable, **self._unusable},
            problems=(*definitions.problems, *problems),
        )
