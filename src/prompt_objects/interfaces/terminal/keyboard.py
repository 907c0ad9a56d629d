"""Lines from a person at a terminal, or from a pipe. A read can be cancelled and lose nothing."""

import asyncio
import sys
from functools import cached_property
from typing import TYPE_CHECKING, Any, BinaryIO

from prompt_objects.app import in_own_thread
from prompt_objects.core.errors import InvalidInput
from prompt_objects.interfaces.terminal.output import has_terminal, visible
from prompt_objects.interfaces.terminal.signals import Interrupted

if TYPE_CHECKING:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.key_binding import KeyPress

_PAUSE_SECONDS = 0.7


class Keyboard:
    def __init__(self) -> None:
        self.is_terminal = has_terminal()
        self._pending: asyncio.Future[bytes] | None = None
        self._set_aside, self._is_typing = "", False

    async def line(
        self, prompt: str, *, secret: bool = False, default: str = "", **options: Any
    ) -> str:
        """Raises `EOFError` or `Interrupted`. The options are those of a `PromptSession`."""
        if not self.is_terminal:
            return await self._piped_line()
        session = self._session(is_password=secret, **options)
        styled = ("bold ansicyan", visible(prompt))
        try:
            return await session.prompt_async([styled], default=default, handle_sigint=False)
        except asyncio.CancelledError:  # The question has gone, perhaps in the middle of a word.
            if typed := session.default_buffer.text:
                self._is_typing = True
                self._set_aside += "" if secret else typed
            raise

    async def set_typing_aside(self) -> None:
        """What is typed ahead must not answer a question that is not yet shown.

        So it is kept for the next message, and the question waits until the typing pauses.
        """
        if not self.is_terminal:
            return
        from prompt_toolkit.input.typeahead import get_typeahead

        keys = self._session().input
        with keys.raw_mode():
            pressed = [*get_typeahead(keys), *keys.read_keys()]
            while pressed or self._is_typing:
                self._is_typing = False
                for each in pressed:
                    self._keep(each)
                await asyncio.sleep(_PAUSE_SECONDS)
                pressed = keys.read_keys()

    def take_set_aside(self) -> str:
        text, self._set_aside = self._set_aside.strip(), ""
        return text

    def _keep(self, press: "KeyPress") -> None:
        if press.key == "c-c":
            raise Interrupted
        if press.key == "c-h":
            self._set_aside = self._set_aside[:-1]
        elif press.key in ("c-m", "c-j"):
            self._set_aside += "\n"
        elif press.key == "<bracketed-paste>" or press.data.isprintable():
            self._set_aside += visible(press.data.replace("\r", "\n"))

    def _session(self, **options: Any) -> "PromptSession[str]":
        from prompt_toolkit import PromptSession
        from prompt_toolkit.output import create_output

        return PromptSession(
            output=create_output(sys.stderr), interrupt_exception=Interrupted, **options
        )

    @cached_property
    def _pipe(self) -> BinaryIO:
        # Python aborts at exit if a thread still waits on the buffer of `sys.stdin` itself.
        return open(sys.stdin.fileno(), "rb", closefd=False)

    async def _piped_line(self) -> str:
        self._pending = self._pending or in_own_thread(self._pipe.readline)
        data = await asyncio.shield(self._pending)
        self._pending = None
        if not data:
            raise EOFError
        try:
            return data.decode("utf-8-sig").rstrip("\r\n")
        except UnicodeDecodeError:
            raise InvalidInput("A line of the input is not UTF-8. Convert it to UTF-8.") from None
