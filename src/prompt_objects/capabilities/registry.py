"""Which capability a name means, which ones an object holds, and which it is offered."""

import re
from collections.abc import Iterator
from contextlib import suppress
from difflib import get_close_matches
from functools import cached_property, lru_cache
from pathlib import Path, PurePosixPath
from typing import Literal

from prompt_objects.capabilities.delegation import Delegation
from prompt_objects.capabilities.mcp.reference import McpReference, reference_to
from prompt_objects.capabilities.on_demand import mentioned
from prompt_objects.capabilities.protocols import Capability
from prompt_objects.capabilities.sandbox import LearnedCapability
from prompt_objects.capabilities.skills import LOAD_SKILL, skill_loader
from prompt_objects.capabilities.stdlib import COMPANIONS, SANDBOXED, STDLIB
from prompt_objects.capabilities.universal import (
    ALIASES,
    LOAD_TOOLS,
    OFFERED,
    READ_RESULT,
    UNIVERSALS,
)
from prompt_objects.core.callables import source_of
from prompt_objects.core.clock_words import SCHEDULE
from prompt_objects.core.definitions import Definitions, Problem, PromptObject
from prompt_objects.core.errors import Denied, InvalidInput, NotFound, suggest
from prompt_objects.core.events import CapabilityKind
from prompt_objects.core.model import Tool
from prompt_objects.core.notes import REMEMBER
from prompt_objects.core.primitive import Primitive
from prompt_objects.core.text import one_line
from prompt_objects.environment.formats.agent_files import misspelt_primitive, primitive_for
from prompt_objects.environment.formats.object_file import denied_names
from prompt_objects.environment.layout import MANIFEST

_UNIVERSALS_FOR_SMALL_MODELS = 3
_CLAUDE_CODE_TOOL = re.compile(r"([A-Z][a-z]+)+(\(.*\))?")


class Registry:
    def __init__(self, definitions: Definitions) -> None:
        self.definitions = definitions
        stdlib = STDLIB | (SANDBOXED if definitions.manifest.commands == "sandbox" else {})
        # A later kind hides an earlier one, so a user's files win over what we ship.
        sources: dict[CapabilityKind, dict[str, Capability]] = {
            "stdlib": dict(stdlib) if definitions.manifest.stdlib else {},
            "learned": {
                name: LearnedCapability(each) for name, each in definitions.learned.items()
            },
            "object": {name: Delegation(each) for name, each in definitions.objects.items()},
            "mcp": {name: McpReference(name) for name in definitions.manifest.mcp_servers},
            "custom": dict(definitions.primitives),
            "universal": dict(UNIVERSALS),
        }
        if definitions.skills:
            sources["universal"][LOAD_SKILL] = skill_loader(definitions.skills, definitions.root)
        # The name is newer than people's files. If one of them has it, all tools are offered.
        is_taken = any(LOAD_TOOLS.name in named for named in sources.values())
        self.loader = None if is_taken else LOAD_TOOLS.tool
        if self.loader:
            sources["universal"][LOAD_TOOLS.name] = LOAD_TOOLS
        self._kinds = {name: kind for kind, named in sources.items() for name in named}
        self._capabilities = {name: sources[kind][name] for name, kind in self._kinds.items()}
        self._held: dict[str, dict[str, Capability]] = {}
        self._wanted: dict[str, frozenset[str]] = {}
        self._offered: dict[tuple[str, bool, bool], tuple[Tool, ...]] = {}

    def find(self, name: str) -> Capability | None:
        servers = self.definitions.manifest.mcp_servers
        return self._capabilities.get(name) or reference_to(name, servers)

    def kind(self, name: str) -> CapabilityKind | None:
        return self._kinds.get(name) or ("mcp" if self.find(name) else None)

    def names(self) -> list[str]:
        return sorted(self._kinds)

    def object(self, name: str) -> PromptObject:
        if found := self.definitions.objects.get(name):
            return found
        errors = [each for each in self.definitions.problems if each.severity == "error"]
        for problem in errors:
            if PurePosixPath(problem.path).name.lower() == f"{name.lower()}.md":
                raise InvalidInput(f"The object {name!r} does not load. {problem}")
        unloaded = " Some files do not load; run `prompt_objects check ENV`." if errors else ""
        raise NotFound(
            f"There is no object {name[:80]!r}. {suggest(name, self.definitions.objects)}{unloaded}"
        )

    def held(self, po: PromptObject) -> dict[str, Capability]:
        """All that the object may call: what it lists, then its universals."""
        if po.name not in self._held:
            universals = list(OFFERED if po.universals is None else po.universals)
            names = [*self._listed(po), *(name for name in universals if name in UNIVERSALS)]
            names += [alias for alias, job in ALIASES.items() if job in names]
            names += [READ_RESULT.name, *([self.loader.name] if self.loader else [])]
            if po.universals is None or LOAD_SKILL in po.universals:
                names.append(LOAD_SKILL)
            self._held[po.name] = {
                each.tool.name if isinstance(each, McpReference) else name: each
                for name in names
                if (each := self.find(name))
            }
        return self._held[po.name]

    def sees_notes(self, po: PromptObject) -> bool:
        return self._lists_ours(po, REMEMBER)

    def sees_time(self, po: PromptObject) -> bool:
        return self._lists_ours(po, SCHEDULE)

    def _lists_ours(self, po: PromptObject, name: str) -> bool:
        """A person's own primitive of that name changes nothing in what the model is told."""
        return name in po.capabilities and self.kind(name) == "stdlib"

    def require(self, po: PromptObject, name: str) -> Capability:
        held = self.held(po)
        if name in held:
            return held[name]
        served = [each for each in held.values() if isinstance(each, McpReference)]
        if isinstance(asked := self.find(name), McpReference) and (
            asked in served or McpReference(asked.server) in served
        ):
            return asked
        tools = (*self.offered(po), *self.deferred(po), *(each.tool for each in served))
        usable = [tool.name for tool in tools]
        if name not in self._kinds and (reason := self.definitions.unavailable.get(name)):
            raise NotFound(f"{name} cannot be called. {reason} Tell the person so.")
        if not asked:
            raise NotFound(f"There is no capability {name[:80]!r}. {suggest(name, usable)}")
        ask = "Ask for it with add_capability. " if "add_capability" in held else ""
        raise Denied(f"{po.name} may not use {name!r}. {ask}It has: {', '.join(usable) or 'none'}.")

    def offered(
        self, po: PromptObject, *, small: bool = False, has_cut_result: bool = False
    ) -> tuple[Tool, ...]:
        """What a new thread's model is shown, but for MCP tools, which only their servers know.

        A small model gets only universals that its prompt names.
        """
        key = (po.name, small, has_cut_result)
        if key not in self._offered:
            held, wanted = self.held(po), self.wanted(po)
            chosen = {*self._listed(po), *(po.universals or ()), LOAD_SKILL}
            named = [name for name in held if name in wanted and name not in chosen]
            if small:
                # Even in backticks, `think` is not worth one of so few places.
                chosen.update(
                    [name for name in named if "_" in name][:_UNIVERSALS_FOR_SMALL_MODELS]
                )
            elif self._loads_on_demand(po):
                chosen.update(named, ("ask_human", LOAD_TOOLS.name))
            else:
                useless = () if self.definitions.has_cases else ("run_cases",)
                chosen.update(named, OFFERED.keys() - useless)
            # A tool that appeared at the first cut would cost the provider's cache of the thread.
            if has_cut_result or not (small or po.universals == ()):
                chosen.add(READ_RESULT.name)
            chosen = {name for name in chosen if self.kind(name) != "mcp"}
            self._offered[key] = tuple(each.tool for name, each in held.items() if name in chosen)
        return self._offered[key]

    def deferred(self, po: PromptObject, *, small: bool = False) -> tuple[Tool, ...]:
        """The universals that it holds, but is offered only once its model has loaded them."""
        if not self._loads_on_demand(po):
            return ()
        offered = self.offered(po, small=small)
        return tuple(each.tool for each in OFFERED.values() if each.tool not in offered)

    def _loads_on_demand(self, po: PromptObject) -> bool:
        """A file that has `universals`, even as `all`, has said what it is offered."""
        return bool(self.loader) and po.universals is None and "universals" not in po.config

    def wanted(self, po: PromptObject) -> frozenset[str]:
        """The names that its file lists or mentions."""
        if po.name not in self._wanted:
            self._wanted[po.name] = mentioned(po.source) | {
                each.tool.name
                for each in self.held(po).values()
                if isinstance(each, McpReference) and each.tool_name
            }
        return self._wanted[po.name]

    @cached_property
    def problems(self) -> list[Problem]:
        """The files' own problems, and names that lead nowhere or to something else."""
        found = [*self.definitions.problems, *self._hidden(), *self._without_effect()]
        for po in self.definitions.objects.values():
            if (kind := self._kinds[po.name]) != "object":
                hidden = f"No object can call it, as a {kind} capability has the name too."
                found.append(warning_about(po, po.name, f"{hidden} Rename it."))
            elif po.name in STDLIB and self.definitions.manifest.stdlib:
                hides = f"It hides the primitive {po.name} from every object. Rename it."
                found.append(warning_about(po, po.name, hides))
            found += [
                warning_about(po, name, f"There is no capability {name!r}. {self._advice(name)}")
                for name in po.capabilities
                if not self.kind(name) and name not in self.definitions.unavailable
            ]
            found += [
                warning_about(po, name, f"There is no universal {name!r}. {suggest(name, OFFERED)}")
                for name in po.universals or ()
                if name not in (*UNIVERSALS, LOAD_SKILL, LOAD_TOOLS.name)
            ]
        objects = self.definitions.objects
        manifest = self.definitions.manifest
        named = {f"`webhooks.{name}.to` is": hook.to for name, hook in manifest.webhooks.items()}
        named |= {f"`channels.{name}.to` is": each.to for name, each in manifest.channels.items()}
        for setting, target in (named | {"`default_po` is": manifest.default_po}).items():
            if target and target not in objects:
                message = f"{setting} {target!r}, which is no object. {suggest(target, objects)}"
                found.append(warning_about(None, target, message))
        return found

    def _hidden(self) -> Iterator[Problem]:
        """Primitives and servers whose name means something else."""
        definitions = self.definitions

        def hidden(name: str) -> str:
            kind = self._kinds[name]
            return f"No object can call {name}, as a {kind} capability has the name too. Rename it."

        for name, each in definitions.primitives.items():
            if self._kinds[name] != "custom":
                yield problem_of(each, definitions.root, hidden(name))
        for name, learned in definitions.learned.items():
            if self._kinds[name] != "learned":
                yield Problem(
                    path=learned.path, line=None, severity="warning", message=hidden(name)
                )
        for name in definitions.manifest.mcp_servers:
            if self._kinds[name] != "mcp":
                yield warning_about(None, name, hidden(name))

    def _without_effect(self) -> Iterator[Problem]:
        """Grants of what does not exist, and denials of what an object has all the same."""
        for name in dict.fromkeys(
            each.partition("(")[0] for each in self.definitions.manifest.allow
        ):
            if not self.kind(name) and name not in self.definitions.unavailable:
                hint = suggest(primitive_for(name), self._kinds)
                yield warning_about(
                    None, name, f"`allow` has {name!r}, which is no capability. {hint}"
                )
        for po in self.definitions.objects.values():
            for name in denied_names(po.config):
                if not self.kind(name) and (meant := misspelt_primitive(name, self.held(po))):
                    kept = (
                        f"`disallowedTools` has {name!r}, which is no tool. Did you mean {meant}?"
                    )
                    yield warning_about(po, name, kept)
                with suppress(NotFound, Denied):
                    self.require(po, name)
                    advice = "List only what it should have, in `universals` and `capabilities`."
                    yield warning_about(
                        po, name, f"`disallowedTools` cannot take {name} away. {advice}"
                    )

    def _advice(self, unknown: str) -> str:
        if unknown in STDLIB:
            return "The manifest has `stdlib: false`."
        if (ours := primitive_for(unknown)) != unknown:
            return f"Write {ours}, or list it under `tools`, which takes Claude Code's names."
        if _CLAUDE_CODE_TOOL.fullmatch(unknown) and unknown.lower() not in self._kinds:
            return "If it is a tool of Claude Code, we have none like it; the object runs without."
        if get_close_matches(unknown[:200].lower(), map(str.lower, self._kinds)):
            return suggest(unknown, self._kinds)
        own = [name for name in self.names() if self._kinds[name] not in ("stdlib", "universal")]
        return f"This environment defines: {one_line(', '.join(own), 300)}."

    def _listed(self, po: PromptObject) -> list[str]:
        stdlib = [name for name in po.capabilities if self._kinds.get(name) == "stdlib"]
        return [*po.capabilities, *(each for name in stdlib for each in COMPANIONS.get(name, ()))]


def warning_about(po: PromptObject | None, word: str, message: str) -> Problem:
    """A warning at the object's first line with the word or, with no object, of the manifest."""
    whole_word = re.compile(rf"(?<![\w-]){re.escape(word)}(?![\w-])")
    lines = enumerate(po.source.splitlines() if po else (), 1)
    line = next((number for number, text in lines if whole_word.search(text)), None)
    return Problem(path=po.path if po else MANIFEST, line=line, severity="warning", message=message)


def problem_of(
    primitive: Primitive,
    root: Path,
    message: str,
    severity: Literal["error", "warning"] = "warning",
) -> Problem:
    """A problem at the primitive's own code, which may be outside the environment."""
    file, line = source_of(primitive.function)
    path = Path(file).relative_to(root).as_posix() if Path(file).is_relative_to(root) else file
    return Problem(path=path, line=line, severity=severity, message=message)


@lru_cache(maxsize=8)
def registry_for(definitions: Definitions) -> Registry:
    return Registry(definitions)
