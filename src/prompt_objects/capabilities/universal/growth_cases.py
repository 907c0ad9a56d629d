"""`add_case` records behaviour that later changes must keep. `run_cases` shows what fails now."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from prompt_objects.capabilities.protocols import CallContext
from prompt_objects.capabilities.stdlib.bounds import advice
from prompt_objects.capabilities.universal.growth_support import plans_change, target_of
from prompt_objects.core.capability import Change, NewCases, Result, Wait
from prompt_objects.core.errors import InvalidInput
from prompt_objects.core.text import as_text, counted, one_line
from prompt_objects.core.verdicts import CaseResult, Verdict

_MOST_SHOWN, _CHARACTERS_SHOWN, _MOST_COUNTED = 10, 3000, 12


@plans_change
async def add_case(
    ctx: CallContext,
    message: str,
    expect: dict[str, Any],
    stubs: dict[str, Any] | None = None,
    target: str = "self",
) -> Change:
    """Add a lasting test of an object. `expect` has answer, fields, calls, contains or judge."""
    from prompt_objects.environment.formats.case_schema import impossible_expectations
    from prompt_objects.environment.loading.cases import validated

    po = target_of(ctx, target)
    if not expect:
        raise InvalidInput('`expect` is empty. Give one such as {"contains": ["milk"]}.')
    case = {"message": message, **({"stubs": stubs} if stubs else {}), "expect": expect}
    new = NewCases(kind="object", subject=po.name, cases=(case,))
    if fault := next(impossible_expectations(validated(new)[0], po.output_schema), None):
        raise InvalidInput(
            f"The case was not added, as it could never pass. {fault} The output_schema of "
            f"{po.name} allows only: {one_line(as_text(po.output_schema), 1500)}"
        )
    return Change(
        edits=(),
        cases=new,
        summary=f"Add a case for {po.name}",
        result=f"{po.name} has the case. Only a person can change or remove it.",
        reason=one_line(message),
    )


@plans_change
async def run_cases(ctx: CallContext, target: str = "self") -> Result | Wait | str:
    """Run an object's tests, and see which fail and why."""
    po = target_of(ctx, target)
    if not isinstance(verdict := await ctx.run_cases(po), Verdict):
        return verdict
    total = verdict.after.total if verdict.after else 0
    if not (total or verdict.blocking):
        return f"{po.name} has no cases.{advice(ctx, ' add_case adds one.')}"
    parts = [f"{po.name} passes {verdict.passed} of {counted(total, 'case')}."] * bool(total)
    if errors := verdict.blocking:
        which = f"{len(errors)} could not run." if total else "Its cases could not run."
        parts.append(" ".join([which, *list({each.reasons[0]: 0 for each in errors})[:3]]))
    parts += _failures(verdict.failing)
    if verdict.failing and po.name != ctx.caller.name:
        parts.append(advice(ctx, "list_capabilities shows its prompt, if you give its `name`."))
    return "\n\n".join(filter(None, parts))


def _failures(failing: Sequence[CaseResult]) -> Iterator[str]:
    """The kinds of failure take turns, so that a few show the most. The rest are counted."""
    kinds = defaultdict[str, list[CaseResult]](list)
    for each in failing:
        kinds[_reasons(each)].append(each)
    rounds = zip_longest(*sorted(kinds.values(), key=len, reverse=True))
    rest, room = [each for turn in rounds for each in turn if each][::-1], _CHARACTERS_SHOWN
    for _ in range(_MOST_SHOWN):
        if rest and room > 0:
            yield (text := _failure(rest.pop()))
            room -= len(text)
    if rest:
        counts = Counter(one_line(_reasons(each), 120) for each in reversed(rest))
        lines = [f"{count} x {reasons}" for reasons, count in counts.most_common(_MOST_COUNTED)]
        more = ["…"] * (len(counts) > len(lines))
        yield "\n".join([f"Not shown: {counted(len(rest), 'more failure')}.", *lines, *more])


def _failure(result: CaseResult) -> str:
    lines = [f"Message: {one_line(result.message, 500)}"]
    if result.calls:
        lines.append(f"Calls: {one_line('; '.join(result.calls), 500)}")
        lines.append(f"Results: {one_line('; '.join(result.results), 300)}")
    lines.append(f"Answer: {one_line(result.response or '', 500)}")
    return "\n".join([*lines, _reasons(result)])


def _reasons(result: CaseResult) -> str:
    return one_line(" ".join(result.reasons), 800)
