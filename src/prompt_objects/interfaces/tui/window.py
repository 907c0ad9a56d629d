"""A Textual app that shares its event loop with the runtime, and follows a journal."""

import asyncio
import logging
import os
import signal
import traceback
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, ClassVar

from textual.app import App
from textual.driver import Driver

from prompt_objects.app import ChatSession
from prompt_objects.core.errors import PromptObjectsError, log
from prompt_objects.core.racing import wait_for_event
from prompt_objects.core.text import one_line
from prompt_objects.interfaces.terminal.output import visible
from prompt_objects.interfaces.terminal.slash_commands import Commands
from prompt_objects.interfaces.tui import rendering
from prompt_objects.interfaces.tui.conversation import Conversation

# Edits to files, and the passing of time, are in no journal.
_LONGEST_GAP, _SHORTEST_GAP = 1, 0.05


class Window(App[int]):
    ENABLE_COMMAND_PALETTE = False
    commands: ClassVar[Commands[Any]]

    def __init__(self, session: ChatSession, driver_class: type[Driver] | None) -> None:
        # Without `ansi_color`, Textual would answer NO_COLOR with shades of grey.
        styles, ansi_color = Path(__file__).with_name("style.tcss"), "NO_COLOR" in os.environ
        super().__init__(driver_class, css_path=styles, ansi_color=ansi_color)
        theme = rendering.COLOURLESS if self.no_color else rendering.COLOURED
        self.register_theme(theme)
        self.theme, self.ansi_theme_dark = theme.name, rendering.PALETTE
        self.animation_level = "none"
        self.session, self.env = session, session.env
        self.conversation = Conversation(self.env.read)
        self._stale, self._undo = list[asyncio.Event](), ExitStack()
        self._in_turn = asyncio.Lock()
        self.drafts: dict[str, str] = {}

    def on_load(self) -> None:
        # Textual makes tasks start eagerly, and the engine counts on their starting later.
        asyncio.get_running_loop().set_task_factory(None)
        log.addHandler(handler := _Notices(self))
        self._undo.callback(log.removeHandler, handler)
        loop = asyncio.get_running_loop()
        before = signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(self.exit))
        self._undo.callback(signal.signal, signal.SIGTERM, before)

    def on_unmount(self) -> None:
        self._undo.close()

    def notify(self, message: str, **options: Any) -> None:
        options["markup"] = False
        super().notify(visible(one_line(message, 600)), **options)

    def _fatal_error(self) -> None:
        """Textual's own report prints local variables, which may hold a secret."""
        self.panic(rendering.plain(traceback.format_exc()))

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except PromptObjectsError as error:
            self.notify(str(error), severity="error", timeout=10)

    def act(self, work: Callable[[], Awaitable[None] | None]) -> None:
        """In the order asked, so that a message goes to whom it was written. Keys stay alive."""

        async def in_turn() -> None:
            async with self._in_turn:
                with self.reporting():
                    if started := work():
                        await started

        self.run_worker(in_turn())

    def redraw(self) -> None:
        for each in self._stale:
            each.set()

    def keep_drawing(self, draw: Callable[[], Awaitable[None]]) -> None:
        """Now, and after each change. However fast they come, keys get their turn."""
        self._stale.append(stale := asyncio.Event())
        if len(self._stale) == 1:
            self.run_worker(self._follow())

        async def forever() -> None:
            trouble = ""
            while self.is_running:
                stale.clear()
                try:
                    await draw()
                except PromptObjectsError as error:
                    if trouble != (trouble := str(error)):
                        self.notify(trouble, severity="error", timeout=30)
                await asyncio.sleep(_SHORTEST_GAP)
                await stale.wait()

        self.run_worker(forever())

    async def _follow(self) -> None:
        while True:
            change = self.env.read.next_change()
            self.redraw()
            await wait_for_event(change, _LONGEST_GAP)


class _Notices(logging.Handler):
    def __init__(self, app: Window) -> None:
        super().__init__(logging.WARNING)
        self._app = app

    def emit(self, record: logging.LogRecord) -> None:
        self._app.notify(record.getMessage(), severity="warning")
