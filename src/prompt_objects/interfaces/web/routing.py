"""What the routes share: the environment, the types of their inputs, and waiting for a run."""

from collections.abc import Collection
from contextlib import suppress
from typing import Annotated, Any

from fastapi import Depends, Query, Request, Response
from pydantic import AfterValidator, BaseModel, model_validator

from prompt_objects.app import MAX_LABEL, App
from prompt_objects.core.errors import Unreachable, suggest
from prompt_objects.core.racing import first_of
from prompt_objects.core.views import Run

MAX_COUNT = 10_000


async def _environment(request: Request) -> App:
    env: App = request.app.state.env
    if request.method != "GET":  # An edit needs no journal, and would make a moved folder again.
        env.presence.files.check()
    return env


def _printable(text: str) -> str:
    if not text.isprintable() or len(text) > MAX_LABEL:
        raise ValueError(f"Give one line of at most {MAX_LABEL} characters")
    return text


Env = Annotated[App, Depends(_environment)]
Line = Annotated[str, AfterValidator(_printable)]
Count = Annotated[int, Query(ge=0, le=MAX_COUNT)]
AnyCount = Annotated[int | None, Query(ge=0, le=MAX_COUNT, description="By default, all.")]
Cursor = Annotated[str | None, Query(max_length=8000, description="The last `next_cursor`.")]
STILL_GOING: dict[int | str, dict[str, Any]] = {
    202: {"model": Run, "description": "The run has not ended."}
}


class Body(BaseModel, extra="forbid"):
    """A misspelt key is refused: passed over, it could run a message twice or in a wrong thread."""

    @model_validator(mode="before")
    @classmethod
    def _has_only_known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"There is no key {key[:80]!r}. {suggest(key, cls.model_fields)}")
        return given


class _Runs:
    """Answers with a run: 200 if it has ended, else 202."""

    def __init__(self, request: Request, response: Response) -> None:
        self._request, self._response = request, response

    def accepted(self, run: Run) -> Run:
        self._response.status_code = 202
        return run

    async def wait(
        self, run: Run, past: Collection[str] | None = (), timeout: float | None = None
    ) -> Run:
        """As `App.wait`, but no longer than the client stays and the server runs."""
        state = self._request.app.state
        racers = (state.env.wait(run.run_id, past=past), state.stopping.wait(), self._client_left())
        with suppress(Unreachable):  # It is stored, and a 503 would invite sending it again.
            waited = await first_of(*racers, timeout=timeout)
            run = waited if isinstance(waited, Run) else state.env.run(run.run_id)
            if run.ended:
                return run
        return self.accepted(run)

    async def _client_left(self) -> None:
        while (await self._request.receive())["type"] != "http.disconnect":
            pass


async def _runs(request: Request, response: Response) -> _Runs:
    return _Runs(request, response)


RunReply = Annotated[_Runs, Depends(_runs)]
