"""A person's unsaved edits to an object's capabilities, and code that a model drafts for them."""

import ast
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TypeVar

from prompt_objects.capabilities.sandbox import PYTHON_NOTES, check_source
from prompt_objects.core.capability import Edit
from prompt_objects.core.conversation import AssistantTurn, Turn, UserTurn
from prompt_objects.core.definitions import LearnedPrimitive
from prompt_objects.core.errors import Conflict, InvalidInput
from prompt_objects.core.model import Meter, Model, ModelRequest
from prompt_objects.core.text import storable
from prompt_objects.environment.formats import editing
from prompt_objects.environment.formats.learned import parse_learned, parse_source
from prompt_objects.environment.versioning.history import GitHistory
from prompt_objects.runtime.host import Host
from prompt_objects.runtime.intake import checked_text

T = TypeVar("T")

_ATTEMPTS = 3
_CODE = re.compile(r"^```[^\n]*\n(.*?)^```", re.DOTALL | re.MULTILINE)
_AUTHOR = (
    "Write one Python function that does what the person describes. Give it a snake_case name, "
    "typed parameters and a one-line docstring. Reply with the code alone, in one fenced block, "
    f"with no example of its use. {PYTHON_NOTES}"
)


class CapabilityDraft:
    """Changes to what one object holds. They apply at once, and last only if they are saved."""

    def __init__(self, host: Host, po_name: str) -> None:
        self._host, self._definitions, self._po_name = host, host.definitions, po_name

    @property
    def unsaved(self) -> dict[str, bool]:
        """Where the object differs from its file: each capability, and whether it is held."""
        written = self._definitions.loader.current().objects.get(self._po_name)
        return {
            name: is_held
            for (po_name, name), is_held in self._definitions.overlay.held.items()
            if po_name == self._po_name and written and is_held != (name in written.capabilities)
        }

    def set_held(self, name: str, is_held: bool) -> None:
        self._hold(self.unsaved | {name: is_held})
        self._hold(self.unsaved)

    def add(self, primitive: LearnedPrimitive) -> None:
        self._check_free(primitive.name)
        learned = {**self._definitions.overlay.learned, primitive.name: primitive}
        self._definitions.edit_overlay(learned=learned)
        self.set_held(primitive.name, True)

    def discard(self) -> None:
        self._hold({})

    def save(self) -> str:
        """Write the changes, and commit them in the person's name. Blocks; returns the hash."""
        history, loader = GitHistory(self._host.location), self._definitions.loader
        with history.lock():
            if not (changes := self.unsaved):
                raise InvalidInput(f"{self._po_name} is as its file has it. Nothing to save.")
            written, overlay = loader.current(), self._definitions.overlay
            po = written.objects[self._po_name]
            text = editing.with_explicit_capabilities(po)
            for name, is_held in changes.items():
                edit = editing.with_capability if is_held else editing.without_capability
                text = edit(text, name)
            new = [each for name, each in overlay.learned.items() if changes.get(name)]
            edits = [Edit(path=each.path, old=None, new=each.source) for each in new]
            edits.append(Edit(path=po.path, old=po.source, new=text))
            loader.preview(edits)
            listed = ", ".join(f"{'+' if held else '-'}{name}" for name, held in changes.items())
            commit = history.apply(edits, summary=f"Change what {po.name} holds: {listed}")
        unwritten = {name: each for name, each in overlay.learned.items() if each not in new}
        self._definitions.edit_overlay(learned=unwritten)
        self.discard()
        return commit

    async def draft(self, description: str, model_spec: str | None = None) -> LearnedPrimitive:
        """Have the object's model write a primitive. It is checked, but neither run nor added."""
        host = self._host
        po = host.registry(max_age=0).object(self._po_name)
        asked = UserTurn(checked_text(host, description, "description"))
        model = await host.models.get(po, model_spec)
        system = f"{_AUTHOR} Capabilities that it may call: {', '.join(po.capabilities) or 'none'}."
        settings = host.manifest.model_settings_for(po)
        request = ModelRequest(system, [asked], (), lambda _: b"", settings)
        advice = "Describe it another way, or choose a stronger model."
        return await ask_for_code(model, request, self._checked, "primitive", advice)

    async def _checked(self, reply: str) -> LearnedPrimitive:
        source = (fenced[1] if (fenced := _CODE.search(reply)) else reply).strip() + "\n"
        names = [n.name for n in parse_source(source).body if isinstance(n, ast.FunctionDef)]
        if not (public := [name for name in names if not name.startswith("_")]):
            raise InvalidInput("The reply defines no function.")
        self._check_free(public[-1])
        primitive = parse_learned(
            self._definitions.loader.current().learned_path(public[-1]), source
        )
        await check_source(primitive.name, source)
        return primitive

    def _check_free(self, name: str) -> None:
        if kind := self._host.registry(max_age=0).kind(name):
            raise Conflict(f"The name {name!r} is taken ({kind}).")

    def _hold(self, changes: dict[str, bool]) -> None:
        held = self._definitions.overlay.held
        others = {key: value for key, value in held.items() if key[0] != self._po_name}
        ours = {(self._po_name, name): is_held for name, is_held in changes.items()}
        self._definitions.edit_overlay(held=others | ours)


async def ask_for_code(
    model: Model,
    request: ModelRequest,
    check: Callable[[str], Awaitable[T]],
    what: str,
    advice: str,
) -> T:
    """Ask until `check` accepts the reply. The model is told each of its objections."""
    for _ in range(_ATTEMPTS):
        reply = AssistantTurn(model.id, (await model.complete(request, lambda _: None)).parts)
        try:
            return await check(storable(reply.text))
        except (InvalidInput, Conflict) as error:
            fault = str(error)
        retry: list[Turn] = [
            *[reply] * bool(reply.text.strip()),
            UserTurn(f"{fault} Send all the code again."),
        ]
        request = replace(request, turns=[*request.turns, *retry], meter=Meter())
    raise InvalidInput(f"{model.id} wrote no usable {what} in {_ATTEMPTS} tries. {fault} {advice}")
