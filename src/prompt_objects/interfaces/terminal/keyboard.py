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


class Keyboard:
    def __init__(self) -> None:
        self.is_terminal = has_terminal()
        self._pending: asyncio.Future[bytes] | None = None

    async def line(self, prompt: str, *, secret: bool = False, **options: Any) -> str:
        """Raises `EOFError` or `Interrupted`. The options are those of a `PromptSession`."""
        if not self.is_terminal:
            return await self._piped_line()
        session = self._session(is_password=secret, **options)
        styled = ("bold ansicyan", visible(prompt))
        return await session.prompt_async([styled], handle_sigint=False)

    def forget_typing(self) -> None:
        """Drop what was typed ahead, which must not answer a question that is not yet shown."""
        if self.is_terminal:
            from prompt_toolkit.input.typeahead import clear_typeahead

            keys = self._session().input
            clear_typeahead(keys)
            with keys.raw_mode():
                while keys.read_keys():
                    pass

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
