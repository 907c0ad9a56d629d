"""A box to write in."""

from dataclasses import dataclass
from typing import ClassVar, cast

from textual import events
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.widgets import TextArea

from prompt_objects.interfaces.terminal.output import visible
from prompt_objects.interfaces.tui.window import Window


class Field(TextArea):
    """Enter sends. Every printable key is text here, so no shortcut can take it.

    With a `draft` name, its text outlasts its sheet, and is there when that opens again.
    """

    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+j,shift+enter,alt+enter", "new_line")]

    @dataclass
    class Entered(Message):
        text: str
        choice: int | None = None

    def __init__(self, placeholder: str = "", draft: str | None = None) -> None:
        super().__init__(placeholder=placeholder, highlight_cursor_line=False)
        self.cursor_blink, self._draft = False, draft

    def on_mount(self) -> None:
        if self._draft and (kept := cast(Window, self.app).drafts.pop(self._draft, "")):
            self.put(kept)

    def on_unmount(self) -> None:
        if self._draft:
            cast(Window, self.app).drafts[self._draft] = self.text

    async def on_key(self, event: events.Key) -> None:
        if event.key == "enter":
            event.prevent_default().stop()
            self.enter()
        elif not event.is_printable:
            # Textual runs a binding after the key has bubbled up, so later keys would overtake it.
            bound = self.screen.active_bindings.get(event.key)
            action = bound.binding.action if bound and bound.node is self else None
            if action and await self.app.run_action(action, self):
                event.prevent_default().stop()

    def on_paste(self, event: events.Paste) -> None:
        event.text = visible(event.text.replace("\r\n", "\n").replace("\r", "\n"))

    def enter(self) -> None:
        self.post_message(self.Entered(self.text.strip()))

    def action_new_line(self) -> None:
        self.insert("\n")

    def put(self, text: str) -> None:
        self.text = visible(text)
        self.move_cursor(self.document.end)
