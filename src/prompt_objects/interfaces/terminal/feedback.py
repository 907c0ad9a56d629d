"""The slash commands that mark the last answer, for the REPL and the full-screen interface."""

from collections.abc import Callable
from typing import TypeVar

from prompt_objects.app import ChatSession
from prompt_objects.interfaces.terminal.slash_commands import Commands

T = TypeVar("T")


def register(
    commands: Commands[T], session_of: Callable[[T], ChatSession], tell: Callable[[T, str], None]
) -> None:
    @commands.register("right")
    async def right(subject: T, _: str) -> None:
        """Mark the last answer as right, for tests and `improve`."""
        session = session_of(subject)
        given = await session.env.cases.feedback(session.last_answer_id(), right=True)
        tell(subject, given.summary)

    @commands.register("wrong", "ANSWER")
    async def wrong(subject: T, answer: str) -> None:
        """Correct the last answer, or one field as FIELD=VALUE."""
        session = session_of(subject)
        given = await session.env.cases.feedback(session.last_answer_id(), answer=answer)
        tell(subject, given.summary)

    @commands.register("unmark")
    async def unmark(subject: T, _: str) -> None:
        """Take back /right or /wrong."""
        session = session_of(subject)
        await session.env.cases.remove_feedback(session.last_answer_id())
        tell(subject, "Taken back. That answer is no longer an example.")
