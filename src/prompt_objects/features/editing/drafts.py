"""A person changes what one object holds: at once for this visit, and in its file if they save."""

import ast
import re
from dataclasses import replace
from uuid import uuid4

from prompt_objects.capabilities.sandbox import PYTHON_NOTES, check_source
from prompt_objects.core.capability import Edit
from prompt_objects.core.conversation import AssistantTurn, Turn, UserTurn
from prompt_objects.core.definitions import LearnedPrimitive
from prompt_objects.core.errors import Conflict, InvalidInput
from prompt_objects.core.model import ModelRequest
from prompt_objects.environment.formats import editing
from prompt_objects.environment.formats.learned import parse_learned, parse_source
from prompt_objects.environment.versioning.history import History
from prompt_objects.runtime.host import Host
from prompt_objects.runtime.intake import checked_text

_ATTEMPTS = 3
_CODE = re.compile(r"^```[^\n]*\n(.*?)^```", re.DOTALL | re.MULTILINE)
_AUTHOR = (
    "Write one Python function that does what the person describes. Give it a snake_case name, "
    "typed parameters and a one-line docstring. Reply with the code alone, in one fenced block, "
    f"with no example of its use. {PYTHON_NOTES}"
)


class Outfitter:
    def __init__(self, host: Host, po_name: str) -> None:
        self._host, self._po_name = host, po_name

    @property
    def unsaved(self) -> dict[str, bool]:
        """Where the object differs from its file: each capability, and whether it is held."""
        written = self._host.library.current().objects.get(self._po_name)
        return {
            name: is_held
            for (po_name, name), is_held in self._host.visit.held.items()
            if po_name == self._po_name and written and is_held != (name in written.capabilities)
        }

    def set_held(self, name: str, is_held: bool) -> None:
        self._hold(self.unsaved | {name: is_held})
        self._hold(self.unsaved)

    def add(self, primitive: LearnedPrimitive) -> None:
        self._check_free(primitive.name)
        visit = self._host.visit
        self._host.visit = replace(visit, learned={**visit.learned, primitive.name: primitive})
        self.set_held(primitive.name, True)

    def discard(self) -> None:
        self._hold({})

    def save(self) -> str:
        """Blocking. Gives the commit, which is in the person's name."""
        history, library = History(self._host.location), self._host.library
        with history.lock():
            if not (changes := self.unsaved):
                raise InvalidInput(f"{self._po_name} is as its file has it. Nothing to save.")
            written, visit = library.current(), self._host.visit
            po = written.objects[self._po_name]
            text = editing.spelled_out(po)
            for name, is_held in changes.items():
                edit = editing.with_capability if is_held else editing.without_capability
                text = edit(text, name)
            new = [each for name, each in visit.learned.items() if changes.get(name)]
            edits = [Edit(path=each.path, old=None, new=each.source) for each in new]
            edits.append(Edit(path=po.path, old=po.source, new=text))
            library.preview(edits)
            listed = ", ".join(f"{'+' if held else '-'}{name}" for name, held in changes.items())
            commit = history.apply(
                edits,
                author=None,
                summary=f"Change what {po.name} holds: {listed}",
                reason="",
                run_id=None,
                change_id=str(uuid4()),
            )
        unwritten = {name: each for name, each in visit.learned.items() if each not in new}
        self._host.visit = replace(self._host.visit, learned=unwritten)
        self.discard()
        return commit

    async def draft(self, description: str, model_spec: str | None = None) -> LearnedPrimitive:
        """Have the object's model write a primitive. It is checked, but neither run nor added."""
        host = self._host
        po = host.registry(max_age=0).object(self._po_name)
        turns: list[Turn] = [UserTurn(checked_text(host, description, "description"))]
        model = await host.model_for(po, model_spec)
        system = f"{_AUTHOR} Capabilities that it may call: {', '.join(po.capabilities) or 'none'}."
        for _ in range(_ATTEMPTS):
            request = ModelRequest(
                system, turns, (), host.journal.log.blob, host.model_settings(po)
            )
            reply = AssistantTurn(model.id, (await model.complete(request, lambda _: None)).parts)
            try:
                return await self._checked(reply.text)
            except (InvalidInput, Conflict) as error:
                fault = str(error)
            turns = [*turns, *[reply] * bool(reply.text.strip()), UserTurn(f"{fault} Try again.")]
        raise InvalidInput(
            f"{model.id} wrote no usable primitive in {_ATTEMPTS} tries. {fault} "
            "Describe it another way, or choose a stronger model."
        )

    async def _checked(self, reply: str) -> LearnedPrimitive:
        source = (fenced[1] if (fenced := _CODE.search(reply)) else reply).strip() + "\n"
        names = [n.name for n in parse_source(source).body if isinstance(n, ast.FunctionDef)]
        if not (public := [name for name in names if not name.startswith("_")]):
            raise InvalidInput("The reply defines no function.")
        self._check_free(public[-1])
        primitive = parse_learned(self._host.library.learned_path(public[-1]), source)
        await check_source(primitive.name, source)
        return primitive

    def _check_free(self, name: str) -> None:
        if kind := self._host.registry(max_age=0).kind(name):
            raise Conflict(f"The name {name!r} is taken ({kind}).")

    def _hold(self, changes: dict[str, bool]) -> None:
        visit = self._host.visit
        others = {key: value for key, value in visit.held.items() if key[0] != self._po_name}
        ours = {(self._po_name, name): is_held for name, is_held in changes.items()}
        self._host.visit = replace(visit, held=others | ours)
