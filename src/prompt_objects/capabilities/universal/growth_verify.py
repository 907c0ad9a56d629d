"""`verify_primitive`: trying a primitive on inputs whose results are known."""

from typing import Annotated, Any

from pydantic import BaseModel, Field, WithJsonSchema

from prompt_objects.capabilities.protocols import CallContext
from prompt_objects.capabilities.sandbox import run_learned
from prompt_objects.capabilities.universal.growth_support import (
    check_known,
    plans_change,
    target_of,
)
from prompt_objects.core.answers import reads_as
from prompt_objects.core.capability import Change, NewCases, Result, Wait
from prompt_objects.core.errors import Denied, InvalidInput, PromptObjectsError
from prompt_objects.core.text import as_text, one_line
from prompt_objects.environment.formats.learned import global_names

MAX_TESTS = 50


class Case(BaseModel, extra="forbid"):
    input: dict[str, Any] = {}
    expected: Any = None
    expected_contains: Any = None
    expected_error: bool | str = False


_TERSE_CASES = {
    "type": "array",
    "items": {
        "type": "object",
        "properties": {
            "input": {"type": "object"},
            "expected": {},
            "expected_contains": {"type": "string"},
            "expected_error": {"type": "boolean"},
        },
    },
}


@plans_change
async def verify_primitive(
    ctx: CallContext,
    name: str,
    tests: Annotated[
        list[Case], Field(min_length=1, max_length=MAX_TESTS), WithJsonSchema(_TERSE_CASES)
    ],
) -> Change | Wait | str:
    """Test a primitive. Each `input` holds its arguments."""
    check_known(ctx, [name])
    lines, kept = [], []
    for number, case in enumerate(tests, 1):
        result = await _try(ctx, name, case.input, number)
        if isinstance(result, Wait):
            return result
        if missed := _missed(case, result):
            lines.append(f"Test {number} failed: {missed}, got {one_line(result.text, 1500)}")
        else:
            kept.append(_as_case(case))
    report = "\n".join([f"{len(kept)} of {len(tests)} tests passed.", *lines])
    if not kept or name not in ctx.definitions.learned:
        return report
    # A test that fails may be the one at fault, and no object could remove it again.
    return Change(
        edits=(),
        cases=NewCases(kind="primitive", subject=name, cases=tuple(kept)),
        summary=f"Keep the tests of {name} as its cases",
        result=report,
    )


def _as_case(test: Case) -> dict[str, Any]:
    expect: dict[str, Any] = {}
    if test.expected_error:
        expect["error"] = test.expected_error
    else:
        if _expects_a_value(test):
            expect["equals"] = test.expected
        if test.expected_contains is not None and as_text(test.expected_contains).strip():
            expect["contains"] = [as_text(test.expected_contains)]
    return {"input": test.input, "expect": expect}


def _expects_a_value(test: Case) -> bool:
    # Some models send null for each field that they mean to leave out.
    is_unmeant = test.expected is None and test.expected_contains is not None
    return "expected" in test.model_fields_set and not is_unmeant


async def _try(ctx: CallContext, name: str, arguments: dict[str, Any], step: int) -> Result | Wait:
    """A test has no effects: only a primitive that just reads may reach outside the sandbox."""
    if ctx.registry.kind(name) in ("object", "universal"):
        raise InvalidInput(f"{name} is not a primitive. Try it by calling it.")
    if _only_reads(ctx, name, set()):
        return await ctx.call(name, arguments, step=step)
    capability = ctx.registry.find(name)
    if not capability or name not in ctx.definitions.learned:
        raise Denied(f"{name} can be tested only if you have it and it changes nothing.")
    try:
        bound = capability.bind(arguments)
        return await run_learned(ctx.definitions.learned[name], bound, ctx, host_calls=False)
    except PromptObjectsError as error:
        return Result.error(error)


def _only_reads(ctx: CallContext, name: str, seen: set[str]) -> bool:
    known = ctx.registry
    held = known.held(target_of(ctx, "self"))
    if name not in held or known.kind(name) in ("object", "universal"):
        return False
    if known.kind(name) != "learned":
        return held[name].policy.repeatable
    seen.add(name)
    read, _ = global_names(ctx.definitions.learned[name].source)
    used = read & {*held, "eval", "exec"}
    return all(each in seen or _only_reads(ctx, each, seen) for each in used)


def _missed(case: Case, result: Result) -> str | None:
    """What the test expected, if the result is not that."""
    if case.expected_error:
        text = "" if case.expected_error is True else str(case.expected_error)
        is_met = result.is_error and text in result.text
        return None if is_met else f"expected an error {text}".rstrip()
    if result.is_error:
        return "expected no error"
    if _expects_a_value(case) and not reads_as(case.expected, result.text):
        return f"expected {one_line(as_text(case.expected), 500)}"
    if case.expected_contains is not None and as_text(case.expected_contains) not in result.text:
        return f"expected it to contain {one_line(as_text(case.expected_contains), 500)}"
    return None
