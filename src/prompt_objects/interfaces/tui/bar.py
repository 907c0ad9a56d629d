"""The capability bar: every object with its state, then the primitives in use."""

from collections import Counter
from dataclasses import dataclass
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, HorizontalScroll
from textual.message import Message
from textual.widgets import Static

from prompt_objects.app import Registry, State
from prompt_objects.interfaces.tui.rendering import STATES, plain


@dataclass
class Chosen(Message):
    """`opened` by Enter or a click; else the cursor only passes over it."""

    name: str
    opened: bool


class Chip(Static):
    def on_click(self) -> None:
        self.post_message(Chosen(self.name or "", opened=True))


class CapabilityBar(Horizontal, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right,tab", "move(1)"),
        Binding("left,shift+tab", "move(-1)"),
        Binding("enter", "open"),
        Binding("escape", "app.write"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._strip = HorizontalScroll(can_focus=False)
        self._before, self._after = Static(classes="more"), Static(classes="more")
        self._chips: dict[str, Chip] = {}
        self._cursor = ""

    def compose(self) -> ComposeResult:
        yield from (self._before, self._strip, self._after)

    def on_mount(self) -> None:
        for changing in ("scroll_x", "virtual_size"):
            self.watch(self._strip, changing, self._mark_the_hidden)

    def on_resize(self) -> None:
        self.point_at(self._cursor)

    async def show(self, state: State, registry: Registry) -> None:
        labels, pending = {}, Counter(each.po_name for each in state.requests)
        for po in state.objects:
            mark, colour = STATES[po.status]
            count = f" {pending[po.name]}" if pending[po.name] else ""
            labels[po.name] = Text.assemble(
                (mark, colour), plain(f" {po.name}"), (count, "bold yellow")
            )
        listed = {name for po in state.objects for name in po.capabilities}
        for name in sorted({*listed, *registry.definitions.primitives}):
            if registry.kind(name) not in (None, "object", "universal"):
                labels.setdefault(name, plain(f"▪ {name}", "dim"))
        if [*labels] != [*self._chips]:
            self._chips = {name: Chip(label, name=name) for name, label in labels.items()}
            async with self._strip.batch():
                await self._strip.remove_children()
                await self._strip.mount_all(self._chips.values())
            self.point_at(self._cursor)
        for name, chip in self._chips.items():
            if chip.content != labels[name]:
                chip.update(labels[name])

    def point_at(self, name: str) -> None:
        self._cursor = name
        for each, chip in self._chips.items():
            chip.set_class(each == name, "current")
        if name in self._chips:
            self.call_after_refresh(self._chips[name].scroll_visible, animate=False)
        self.call_after_refresh(self._mark_the_hidden)

    def action_move(self, step: int) -> None:
        if self._chips:
            self.point_at(neighbour([*self._chips], self._cursor, step))
            self.post_message(Chosen(self._cursor, opened=False))

    def action_open(self) -> None:
        self.post_message(Chosen(self._cursor, opened=True))

    def _mark_the_hidden(self) -> None:
        self._before.update("<" if self._strip.scroll_x > 0 else "")
        self._after.update(">" if self._strip.scroll_x < self._strip.max_scroll_x else "")


def neighbour(names: list[str], name: str, step: int) -> str:
    return names[(names.index(name) + step) % len(names)] if name in names else names[0]
