"""The capability editor. A change applies at once until you leave; Ctrl-S saves it to the file."""

import asyncio
from collections.abc import Iterable, Mapping
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.actions import SkipAction
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import OptionList, Static, TabbedContent, TabPane
from textual.widgets.option_list import Option

from prompt_objects.app import CATEGORIES, App
from prompt_objects.core.definitions import LearnedPrimitive
from prompt_objects.core.errors import PromptObjectsError
from prompt_objects.interfaces.tui.field import Field
from prompt_objects.interfaces.tui.rendering import brief, exact, held_changes, hints, plain
from prompt_objects.interfaces.tui.sheet import Choices, TabbedSheet, turn_page

_OWN = ("custom", "learned", "mcp")
_SAVING = ("^s save", "^u undo all")
_INVITATION = (
    "The model writes a Python function. You read it before it is added, and it runs only in the "
    "sandbox."
)


class Checklist(Choices):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("space", "select")]


class Editor(TabbedSheet):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "save"),
        Binding("ctrl+u", "discard"),
        Binding("e", "close"),
        Binding("pageup", "page(-1)", priority=True),
        Binding("pagedown", "page(1)", priority=True),
    ]

    def __init__(self, env: App, po_name: str, model: str | None) -> None:
        self._po = env.registry.object(po_name)
        super().__init__(f"What {po_name} holds")
        self._env, self._model, self._edits = env, model, env.draft(po_name)
        self._primitives, self._delegates = Checklist(), Checklist()
        self._field = Field("What should it do?", draft=f"primitive for {po_name}")
        self._code, self._unsaved = Static(plain(_INVITATION, "dim")), Static(classes="note")
        self._draft: tuple[str, LearnedPrimitive] | None = None
        self._writing: str | None = None

    def panes(self) -> ComposeResult:
        yield TabPane("Primitives", self._primitives)
        yield TabPane("Generate", self._field, VerticalScroll(self._code), id="generate")
        yield TabPane("Delegates", self._delegates)

    def body(self) -> ComposeResult:
        yield from super().body()
        yield self._unsaved

    def on_mount(self) -> None:
        self._draw()

    def on_tabbed_content_tab_activated(self, event: TabbedContent.TabActivated) -> None:
        if event.pane.id == "generate":
            self.offer_keys("tab section", "enter generate", "pgup/dn scroll", _SAVING[0])
        else:
            self.offer_keys("tab section", "↑↓ move", "space toggle", *_SAVING)

    def _draw(self) -> None:
        registry = self._env.registry
        own = [name for name in registry.names() if registry.kind(name) in _OWN]
        others = [name for name in registry.definitions.objects if name != self._po.name]
        self._fill(self._primitives, {**({"Custom": own} if own else {}), **CATEGORIES})
        self._fill(self._delegates, {"Objects" if others else "There is no other object.": others})
        unsaved = self._edits.unsaved
        self._unsaved.update(
            brief(f"For this visit only: {held_changes(unsaved)}", "yellow")
            if unsaved
            else plain(f"As {self._po.path} has it.", "dim")
        )

    def _fill(self, checklist: Checklist, groups: Mapping[str, Iterable[str]]) -> None:
        registry, options, seen = self._env.registry, [], set()
        held = registry.definitions.objects.get(self._po.name, self._po).capabilities
        for title, names in groups.items():
            options.append(Option(plain(title, "bold"), disabled=True))
            for name in names:
                # A file of the user's may hide a standard primitive.
                if name not in seen and (capability := registry.find(name)):
                    seen.add(name)
                    label = Text.assemble(
                        ("[x] ", "bold green") if name in held else ("[ ] ", "dim"),
                        plain(f"{name:16} "),
                        ("guarded " * capability.policy.guarded, "yellow"),
                        brief(capability.tool.description, "dim"),
                    )
                    options.append(Option(label, id=name))
        if [each.id for each in options] == [each.id for each in checklist.options]:
            for index, each in enumerate(options):
                checklist.replace_option_prompt_at_index(index, each.prompt)
        else:
            checklist.set_options(options)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        po, name = self._env.registry.definitions.objects.get(self._po.name), event.option_id
        if po and name:
            self._edits.set_held(name, name not in po.capabilities)
            self._draw()

    def on_field_entered(self, event: Field.Entered) -> None:
        event.stop()
        if self._draft and self._draft[0] == event.text:
            self._add(self._draft[1])
        elif event.text != self._writing:
            self._writing = event.text
            self._generate(event.text)

    @work(exclusive=True)
    async def _generate(self, description: str) -> None:
        self._draft = None
        self._code.update(plain("The model is writing…", "cyan"))
        try:
            primitive = await self._edits.draft(description, self._model)
        except PromptObjectsError as error:
            self._code.update(plain(str(error), "red"))
        else:
            self._draft = (description, primitive)
            choice = hints(f"enter adds {primitive.name}. To try again, change the description.")
            self._code.update(Text.assemble(choice, "\n\n", exact(primitive.source)))
        self._writing = None

    def _add(self, primitive: LearnedPrimitive) -> None:
        self._draft = None
        try:
            self._edits.add(primitive)
        except PromptObjectsError as error:
            self._code.update(plain(str(error), "red"))
        else:
            self._field.put("")
            self._code.update(plain(f"{self._po.name} can now call {primitive.name}.", "green"))
            self._draw()

    async def action_save(self) -> None:
        try:
            commit = await asyncio.to_thread(self._edits.save)
        except PromptObjectsError as error:
            self.notify(str(error), severity="error")
        else:
            self._draw()
            self._unsaved.update(plain(f"Saved to {self._po.path}: commit {commit[:8]}.", "green"))

    def action_page(self, step: int) -> None:
        """The description keeps the other keys, so these scroll the code."""
        if not self._field.has_focus:
            raise SkipAction
        turn_page(self.query_one(VerticalScroll), step)

    def action_discard(self) -> None:
        self._edits.discard()
        self._draw()
