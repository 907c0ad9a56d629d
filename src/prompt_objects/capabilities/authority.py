"""Whether a change to definitions gives anyone power that its maker lacks.

A change is judged by all that it lets anyone reach, read or be told. Whoever edits an object can
command it, and can put words before every object that lists it.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import product

from prompt_objects.capabilities.flows import FILES, SHARED_DATA, flow_of
from prompt_objects.capabilities.registry import Registry
from prompt_objects.core.definitions import Limits, PromptObject

Providers = Callable[[PromptObject], Iterable[str]]
"""Gives the providers, off this machine, that are sent an object's threads."""


@dataclass
class _Powers:
    """What some objects can do, by themselves or through those that they can message."""

    objects: set[str] = field(default_factory=set)
    guarded: set[str] = field(default_factory=set)
    providers: set[str] = field(default_factory=set)
    private: set[str] = field(default_factory=set)
    ways_out: set[str] = field(default_factory=set)

    @property
    def reach(self) -> set[str]:
        return self.guarded | {f"the models of {each}" for each in self.providers}

    @property
    def leaks(self) -> set[tuple[str, str]]:
        """Each kind of private data, with each way by which it can leave."""
        return set(product(self.private, self.ways_out))


class _Graph:
    """The objects of one registry, and who can message whom."""

    def __init__(self, registry: Registry, providers: Providers) -> None:
        self._registry, self._providers = registry, providers
        self._own = cache(self._own_powers)

    def powers(self, *names: str) -> _Powers:
        found = _Powers()
        pending = [name for name in names if name in self._registry.definitions.objects]
        seen = set(pending)
        while pending:
            own = self._own(pending.pop())
            for kind, members in vars(own).items():
                vars(found)[kind] |= members
            pending += own.objects - seen
            seen |= own.objects
        return found

    def _own_powers(self, name: str) -> _Powers:
        registry = self._registry
        own = _Powers({name}, providers=set(self._providers(po := registry.object(name))))
        if po.context_files:
            own.private.add(FILES)
        if registry.sees_notes(po):
            own.private.add(SHARED_DATA)
        for held, capability in registry.held(po).items():
            flow = flow_of(registry, held)
            own.private.update(flow.private)
            if registry.kind(held) == "object":
                own.objects.add(held)
            if capability.policy.guarded:
                own.guarded.add(held)
            if flow.sends:
                own.ways_out.add(held)
        return own


def touched(before: Registry, after: Registry) -> Iterator[PromptObject]:
    """The objects that are edited, or that list a name whose meaning changes."""
    old, new = before.definitions, after.definitions

    def meaning(registry: Registry, name: str) -> object:
        return registry.kind(name), registry.definitions.learned.get(name)

    for name, po in sorted(new.objects.items()):
        is_edited = name not in old.objects or old.objects[name].source != po.source
        if is_edited or any(meaning(before, n) != meaning(after, n) for n in po.capabilities):
            yield po


class Review:
    """One change. `party` are the objects with a run in its tree, which can all hear each other."""

    def __init__(
        self,
        before: Registry,
        after: Registry,
        maker: str,
        party: Collection[str],
        providers: Providers,
    ) -> None:
        self.before, self.after, self.maker, self.party = before, after, maker, party
        self._was = _Graph(before, providers).powers
        self._will_be = _Graph(after, providers).powers
        self._of_maker = self._was(maker)

    def grounds(self) -> list[str]:
        """Why a person must decide. With none, the change widens nothing."""
        edited, found = list(touched(self.before, self.after)), []
        # The maker comes last, as what it gains mostly follows from what the others do.
        for po in sorted(edited, key=lambda each: each.name == self.maker):
            found += [*self._reach_beyond_maker(po), *self._wider_settings(po)]
        # An approval that hands over a power says enough. These are the quieter ways to one.
        found = found or [*self._new_leaks(edited), *self._listeners(edited)]
        if not self.before.definitions.objects_folder:
            found.append("This writes into a folder of your own markdown files.")
        return found

    def grounds_to_see(self, po: PromptObject) -> list[str]:
        """Why a person must decide before the maker reads what an object does in its cases."""
        if beyond := sorted(self._was(po.name).reach - self._of_maker.reach):
            return [f"{po.name} can use {', '.join(beyond)}, which {self.maker} cannot."]
        return list(self._new_leaks([po]))

    def _reach_beyond_maker(self, po: PromptObject) -> Iterator[str]:
        if not (beyond := self._will_be(po.name).reach - self._of_maker.reach):
            return
        powers = ", ".join(sorted(beyond))
        if po.name == self.maker:
            ways = [each for each in po.capabilities if beyond <= self._will_be(each).reach]
            ways = [] if beyond & {*po.capabilities} else [w for w in ways if w != po.name]
            yield f"{po.name} gains {powers}{f' through {ways[0]}' if ways else ''}."
        elif beyond <= self._was(po.name).reach:
            yield f"{po.name} can use {powers}, so changing it gives {self.maker} that power too."
        else:
            yield f"{po.name} gains {powers}, which {self.maker} does not have now."

    def _new_leaks(self, edited: list[PromptObject]) -> Iterator[str]:
        """Private data with a new way out: through any one object, or through the maker's tree."""
        party = [self.maker, *self.party]
        allowed = self._of_maker.leaks
        leaks = self._will_be(*party, *(po.name for po in edited)).leaks
        leaks -= self._was(*party).leaks
        for name in self.after.definitions.objects:
            leaks |= self._will_be(name).leaks - self._was(name).leaks - allowed
        if leaks:
            private, ways = (", ".join(sorted(set(each))) for each in zip(*leaks, strict=True))
            yield f"It gives private data ({private}) a new way out ({ways})."

    def _listeners(self, edited: list[PromptObject]) -> Iterator[str]:
        """The objects that would read the maker's words, and can do what it cannot."""
        old = self.before.definitions.objects
        names = {po.name for po in edited}
        # A description is part of every request of the objects that list it.
        described = {po.name for po in edited if po.name in old}
        described = {n for n in described if old[n].description != self.after.object(n).description}
        for name, po in self.after.definitions.objects.items():
            powers = self._will_be(name)
            is_told = name in names or not described.isdisjoint(po.capabilities)
            # One that can message the maker has always read its words, in its answers.
            is_told |= bool(names & powers.objects) and self.maker not in self._was(name).objects
            if name == self.maker or not is_told:
                continue
            if beyond := sorted(powers.reach - self._of_maker.reach):
                yield f"Its words would reach {name}, which can use {', '.join(beyond)}."
            elif po.autonomous:
                yield f"Its words would reach {name}, which runs by itself on a timer."

    def _wider_settings(self, po: PromptObject) -> Iterator[str]:
        old = self.before.definitions.objects.get(po.name)
        model = old or self.before.object(self.maker)  # A new object starts as its maker is.
        if (timer := po.autonomous) and timer != (old and old.autonomous):
            yield f"{po.name} gets a timer, to run by itself {timer.when}."
        if (search := po.improve) and search != (old and old.improve):
            teacher = f", sending its cases to {search.teacher}" if search.teacher else ""
            yield f"{po.name} gets a timer, to pay for improving itself {search.when}{teacher}."
        if po.model != model.model:
            yield f"{po.name} changes its model to {po.model or 'the default'}."
        if po.fallback_models != model.fallback_models:
            yield f"{po.name} changes its fallback models."
        files = [each for each in po.context_files if not old or each not in old.context_files]
        if files and not _reads_files(self.before, self.before.object(self.maker)):
            yield f"{po.name} gains sight of {', '.join(files)}, which {self.maker} cannot read."
        limits = self.before.definitions.manifest.limits
        ceiling = limits.binding(old.limits if old else Limits())
        for key, value in limits.binding(po.limits).items():
            if (was := ceiling[key]) is None:
                continue
            if value is None:
                yield f"{po.name} drops its limit {key} of {was}."
            elif value > was:
                yield f"{po.name} raises its limit {key} from {was} to {value}."
        if wider := sorted(_universals(self.after, po) - _universals(self.before, model)):
            yield f"{po.name} gains the universals {', '.join(wider)}."


def _reads_files(registry: Registry, po: PromptObject) -> bool:
    return "read_file" in registry.held(po) and registry.kind("read_file") == "stdlib"


def _universals(registry: Registry, po: PromptObject) -> set[str]:
    return {each for each in registry.held(po) if registry.kind(each) == "universal"}
