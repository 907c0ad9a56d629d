"""One call of a learned primitive: the interpreter runs until it needs a capability, or ends.

A call that has to wait is stored as a snapshot, so nothing that it did before is done again.
"""

import ast
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from prompt_objects.capabilities.protocols import CallContext
from prompt_objects.capabilities.sandbox.interpreter import MAX_HOST_CALLS, interpreter
from prompt_objects.capabilities.sandbox.program import Program, program
from prompt_objects.capabilities.sandbox.values import plain
from prompt_objects.core.capability import Result, Wait
from prompt_objects.core.definitions import LearnedPrimitive
from prompt_objects.core.errors import Denied, InvalidInput, LimitReached, suggest
from prompt_objects.core.primitive import as_outcome
from prompt_objects.core.text import clip
from prompt_objects.environment.formats.learned import main_function, parse_source

if TYPE_CHECKING:
    from pydantic_monty import AsyncFunctionSnapshot, AsyncSnapshot, ExternalSettledResult

_MAX_PRINTED = 50_000


class _Paused(BaseModel):
    snapshot: str
    step: int
    printed: str = ""


async def run_learned(
    learned: LearnedPrimitive,
    arguments: dict[str, Any],
    ctx: CallContext,
    *,
    host_calls: bool = True,
    on_print: Callable[[str], None] | None = None,
) -> Result | Wait:
    """Raises if the code fails. Without `host_calls` it can call no capability, and never waits.

    `on_print` is given what the code printed, once it has returned.
    """
    from pydantic_monty import AsyncFunctionSnapshot, MontyComplete

    host, code = _NameResolver(ctx, host_calls), await ctx.run_blocking(lambda: _program(learned))
    async with interpreter(learned.name, code) as running:
        if host_calls and ctx.resumed:
            paused = _Paused.model_validate(ctx.resumed.memo)
            host.step = paused.step
            state = await running.restore(ctx.read_blob(paused.snapshot), paused.printed)
        else:
            state = await running.start(code.code, {"__arguments": arguments})
        while not isinstance(state := await running.serve(state), MontyComplete):
            if not isinstance(state, AsyncFunctionSnapshot):
                state = await host.look_up(state)
            elif isinstance(answer := await host.call(state), Wait):
                paused = _Paused(
                    snapshot=await ctx.put_blob(state.dump()),
                    step=host.step,
                    printed=clip(running.printed, _MAX_PRINTED),
                )
                return answer.model_copy(update={"memo": paused.model_dump()})
            else:
                state = await _resume(state, answer)
        value, printed = state.output, clip(running.printed, _MAX_PRINTED)
        if on_print:
            on_print(printed)
        return await ctx.run_blocking(lambda: _result(value, printed))


def _program(learned: LearnedPrimitive) -> Program:
    function = main_function(parse_source(learned.source), learned.name)
    is_async = isinstance(function, ast.AsyncFunctionDef)
    return program(learned.source, f"{'await ' * is_async}{learned.name}(**__arguments)")


def _result(value: object, output: str) -> Result:
    """What was printed stands in for a result, so it never mixes with one that code will parse."""
    result = as_outcome(output if value is None and output else plain(value))
    assert isinstance(result, Result)
    return result


async def _resume(
    call: "AsyncFunctionSnapshot", answer: "ExternalSettledResult"
) -> "AsyncSnapshot":
    """Answer with a value, or with an awaitable where the code awaits the call."""
    from pydantic_monty import AsyncFutureSnapshot

    if not call.allow_eager_await:
        return await call.resume(answer)
    call_id = call.call_id
    awaiting = await call.resume({"future": ...})
    assert isinstance(awaiting, AsyncFutureSnapshot)
    return await awaiting.resume({call_id: answer})


class _NameResolver:
    """Answers the code's uses of names that it does not define."""

    def __init__(self, ctx: CallContext, allowed: bool) -> None:
        self.ctx = ctx
        self.allowed = allowed
        self.held = ctx.registry.held(ctx.caller)
        self.step = 0

    async def look_up(self, state: "AsyncSnapshot") -> "AsyncSnapshot":
        """A capability used as a value is a function. Other names are absent."""
        from pydantic_monty import AsyncNameLookupSnapshot, MontyComplete

        if isinstance(state, AsyncNameLookupSnapshot) and state.variable_name in self.held:
            return await state.resume(value=_function_called(state.variable_name))
        assert not isinstance(state, MontyComplete)
        return await state.resume_auto()

    async def call(self, call: "AsyncFunctionSnapshot") -> "ExternalSettledResult | Wait":
        name = call.function_name
        if self.step >= MAX_HOST_CALLS:
            raise LimitReached(f"A primitive may call capabilities {MAX_HOST_CALLS:,} times.")
        if name not in self.held:
            message = f"{name} is not defined, nor a capability that {self.ctx.caller.name} holds."
            return {"exc_type": "NameError", "message": f"{message} {suggest(name, self.held)}"}
        if not self.allowed:
            raise Denied(f"The code calls {name}, but no capability can be called in this check.")
        try:
            arguments = self._by_name(name, *plain([call.args, call.kwargs]))
        except InvalidInput as error:
            return {"exc_type": "TypeError", "message": str(error)}
        outcome = await self.ctx.call(name, arguments, step=self.step)
        if isinstance(outcome, Wait):
            return outcome
        self.step += 1
        if outcome.is_error:
            return {"exc_type": "RuntimeError", "message": outcome.text.removeprefix("Error: ")}
        return {"return_value": outcome.text}

    def _by_name(self, name: str, args: list[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
        parameters = list(self.held[name].tool.parameters.get("properties", {}))
        positional = dict(zip(parameters, args, strict=False))
        if len(args) > len(parameters) or positional.keys() & kwargs.keys():
            raise InvalidInput(f"{name} takes ({', '.join(parameters)}), each of them once.")
        return positional | kwargs


def _function_called(name: str) -> Callable[[], None]:
    """The interpreter keeps only the name, and comes back with it when the code calls this."""

    def function() -> None: ...

    function.__name__ = name
    return function
