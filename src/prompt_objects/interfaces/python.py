"""`Environment` as Python programs get it: the runtime's, with typed answers and the web app."""

from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypedDict, TypeVar, Unpack, overload

from pydantic import PydanticUserError, TypeAdapter
from pydantic_core import SchemaError

from prompt_objects.app import app as environment
from prompt_objects.core.capability import Attachment
from prompt_objects.core.errors import InvalidInput
from prompt_objects.core.output import Misfit, Schema, as_type
from prompt_objects.core.text import one_line
from prompt_objects.core.views import Run
from prompt_objects.journal.views.bus import BusEvent
from prompt_objects.runtime.follow import Delta
from prompt_objects.runtime.host import GivenModel
from prompt_objects.runtime.intake import Message

if TYPE_CHECKING:
    from starlette.requests import HTTPConnection
    from starlette.types import ASGIApp

T = TypeVar("T")


class Options(TypedDict, total=False):
    """As for `submit`."""

    source: str | None
    thread_id: str | None
    new_thread: bool
    workspace: str | None
    client_request_id: str | None
    attachments: Sequence[Attachment]
    model: GivenModel
    workdir: str | Path | None
    output_schema: Schema | None
    steer: bool


class TypedRun(Run, Generic[T], frozen=True):
    """Its `output` is an instance of the type that was asked for, once it has completed."""

    output: T | None = None  # type: ignore[assignment]


class Environment(environment.Environment):
    __doc__ = environment.Environment.__doc__

    @overload  # type: ignore[override]
    async def send(
        self, po_name: str, content: str, *, output: type[T], **options: Unpack[Options]
    ) -> TypedRun[T]: ...
    @overload
    async def send(
        self, po_name: str, content: str, *, output: None = None, **options: Unpack[Options]
    ) -> Run: ...
    async def send(
        self, po_name: str, content: str, *, output: Any = None, **options: Unpack[Options]
    ) -> Run:
        """`submit`, then `wait`. A run that failed or waits for a person is returned too."""
        run = await self._submit(po_name, content, output, options)
        waited: Run = await self.wait(run.run_id, output=output)
        return waited

    @overload
    async def wait(
        self, run_id: str, *, past: Collection[str] | None = (), output: type[T]
    ) -> TypedRun[T]: ...
    @overload
    async def wait(
        self, run_id: str, *, past: Collection[str] | None = (), output: None = None
    ) -> Run: ...
    async def wait(
        self, run_id: str, *, past: Collection[str] | None = (), output: Any = None
    ) -> Run:
        """Until the run ends, or waits for a person on a request whose id is not in `past`."""
        return _typed(await super().wait(run_id, past=past), output)

    async def stream(
        self, po_name: str, content: str, *, output: Any = None, **options: Unpack[Options]
    ) -> AsyncIterator[BusEvent | Delta | Run]:
        """`send`, giving all that happens on the way. The last item is the run.

        It stops at a run that waits for a person, unless the loop answers before it reads on.
        """
        run = await self._submit(po_name, content, output, options)
        async for item in self.events(run.run_id):
            if not isinstance(item, Run):
                yield item
                continue
            yield _typed(item, output)
            if item.requests and self.run(run.run_id).requests == item.requests:
                return

    @asynccontextmanager
    async def lifespan(self, _app: object) -> AsyncIterator[None]:
        """Keeps the environment open while a web app runs: `FastAPI(lifespan=env.lifespan)`."""
        async with self:
            yield

    def asgi_app(
        self,
        *,
        token: str | None = None,
        authorize: "Callable[[HTTPConnection], bool | Awaitable[bool]] | None" = None,
    ) -> "ASGIApp":
        """The API, webhooks and UI, to mount under any prefix. Whoever gets in may do everything.

        token: needed from every client. By default PROMPT_OBJECTS_TOKEN.
        authorize: says who gets in, in place of a token. With neither, only this machine does.
        """
        from prompt_objects.interfaces.web.mounting import mountable_app

        return mountable_app(self, token, authorize)

    async def _submit(self, po_name: str, content: str, output: Any, options: Options) -> Run:
        if output is None:
            return await self.submit(po_name, content, **options)
        if options.get("output_schema") is not None:
            raise InvalidInput("Both `output` and `output_schema` were given. Choose one.")
        adapter, schema = _adapt(output)
        options["output_schema"] = schema
        return await self._take_in(Message(po_name, content, output_type=adapter, **options))


def _adapt(output: Any) -> tuple[TypeAdapter[Any], Schema]:
    try:
        adapter: TypeAdapter[Any] = TypeAdapter(output)
        return adapter, adapter.json_schema()
    except (PydanticUserError, SchemaError, KeyError, TypeError):
        raise InvalidInput(
            f"`output` must be a type that Pydantic can describe, not {one_line(repr(output), 80)}."
            " Give a JSON Schema as `output_schema`."
        ) from None


def _typed(run: Run, output: Any) -> Run:
    if output is None or run.status != "completed":
        return run
    try:
        value = as_type(run.output, _adapt(output)[0])
    except Misfit as misfit:
        raise InvalidInput(
            f"The output of run {run.run_id[:8]} is not of that type: {misfit}. "
            "`env.run(run_id).output` has it as JSON."
        ) from None
    return TypedRun[Any](**dict(run, output=value))
