"""Choosing one of an object's threads."""

from collections.abc import Callable
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from prompt_objects.app import HUMAN, ChatSession, speaker
from prompt_objects.core.text import counted
from prompt_objects.core.views import DEFAULT_WORKSPACE, Thread
from prompt_objects.interfaces.terminal.output import when
from prompt_objects.interfaces.tui.rendering import brief, plain
from prompt_objects.interfaces.tui.sheet import Sheet

_LISTED = 100


class ThreadPicker(Sheet):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("t,ctrl+t", "close")]

    def __init__(self, session: ChatSession, choose: Callable[[str | None], None]) -> None:
        super().__init__(f"Threads with {session.po_name}", "↑↓ choose", "enter open")
        self._session, self._choose = session, choose

    def body(self) -> ComposeResult:
        threads = self._session.env.read.threads(_LISTED, po_name=self._session.po_name)
        options = (Option(self._label(each), id=each.id) for each in threads)
        yield OptionList(Option(plain("+ New thread", "bold")), *options, classes="fitted")

    def on_mount(self) -> None:
        choices = self.query_one(OptionList)
        ids = [each.id for each in choices.options]
        choices.highlighted = (
            ids.index(self._session.thread_id) if self._session.thread_id in ids else 0
        )

    def _label(self, thread: Thread) -> Text:
        latest = self._session.env.read.runs(1, thread_id=thread.id)
        origin = thread.parent_po or speaker(thread.source or HUMAN)
        facts = [when(thread.updated_at), counted(thread.message_count, "message")]
        facts += [f"from {origin}"] * (origin != HUMAN)
        workspace = thread.workspace_session_id
        facts += [f"in {workspace}"] * (workspace != DEFAULT_WORKSPACE)
        return Text.assemble(
            (f"{'●' if thread.id == self._session.thread_id else ' '} {thread.id[:8]}  ", "blue"),
            brief(" · ".join(facts), "dim"),
            "  ",
            brief(thread.name or "".join(run.summary for run in latest)),
        )

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.action_close()
        self._choose(event.option_id)
