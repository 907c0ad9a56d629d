"""What one search works on, and its limits. Preparing it calls no model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import ceil
from os import PathLike
from pathlib import Path
from typing import TypedDict

from prompt_objects.capabilities.registry import Registry
from prompt_objects.core.definitions import Problem, PromptObject
from prompt_objects.core.errors import InvalidInput
from prompt_objects.core.history import CHARACTERS_PER_TOKEN
from prompt_objects.environment.formats.editing import with_body
from prompt_objects.environment.loading.cases import FiledCase, load_cases
from prompt_objects.environment.loading.tables import load_table
from prompt_objects.features.evals.improve.candidates import Candidate
from prompt_objects.features.evals.improve.estimate import (
    TRIES_IN_GATE,
    calls_of_a_row,
    estimate,
    tries_of_search,
    usual_call,
)
from prompt_objects.features.evals.improve.split import (
    FEWEST_HELD_OUT,
    FEWEST_ROWS,
    Split,
    split_rows,
)
from prompt_objects.features.evals.improve.views import SearchPlan
from prompt_objects.features.evals.suite import select_cases
from prompt_objects.runtime.host import Host
from prompt_objects.runtime.intake import check_type
from prompt_objects.runtime.process.blocking import in_own_thread

_MOST_HELD_OUT, _MOST_VALIDATION, _MOST_TRAINING = 400, 150, 200
# A small budget is shared out as these fractions of its calls.
_HELD_OUT_CALLS, _VALIDATION_CALLS = 1 / 5, 1 / 9
_LONGEST_EXAMPLES = 16_000


class SearchOptions(TypedDict, total=False):
    examples: str | Path | None
    input: str | None
    expect: Sequence[str]
    model: str | None
    teacher: str | None
    judge_model: str | None
    max_calls: int | None
    max_cost: float | None
    seed: int
    workdir: str | Path | None


@dataclass(frozen=True)
class Rows:
    """The object's own examples are `covered` if they are among these, so the gate need not run
    them again. `for_gate` counts its other cases.
    """

    source: str
    cases: Sequence[FiledCase]
    warnings: Sequence[Problem]
    covered: Sequence[FiledCase]
    for_gate: int


@dataclass(frozen=True)
class Job:
    """`registry` stays as it was at the start, whatever is edited meanwhile.

    `model` is None if each object runs on its own. The validation rows may not become examples
    if the gate is to run them.
    """

    po: PromptObject
    registry: Registry
    rows: Rows
    split: Split
    distinct_rows: int
    plan: SearchPlan
    model: str | None
    judge: str | None
    workdir: Path
    room_for_examples: int
    may_quote_validation: bool
    teacher_call_cost: float
    scrub: Callable[[str], str]

    @property
    def original(self) -> Candidate:
        return Candidate.read(self.po.body)

    @property
    def compares_models(self) -> bool:
        return self.model not in (None, self.plan.teacher)

    def with_examples(self, instructions: str, examples: Sequence[str]) -> Candidate:
        partial = bool(self.po.capabilities or self.po.output_schema)
        return Candidate(instructions, tuple(map(self.scrub, examples)), partial)

    def object_with(self, candidate: Candidate) -> PromptObject:
        """Only the body changes, so its capabilities cannot."""
        if candidate == self.original:
            return self.po
        return replace(
            self.po, body=candidate.body, source=with_body(self.po.source, candidate.body)
        )


async def prepare(host: Host, po_name: str, options: SearchOptions) -> Job:
    _check(options)
    registry, pool = host.registry(max_age=0), host.models.pool
    po, limits, seed = registry.object(po_name), host.manifest.limits, options.get("seed", 0)
    read = await in_own_thread(lambda: _read_rows(host, registry, po, options))
    rows = read.cases
    given, teacher, judge = (
        pool.id_of(name) if name else None
        for name in (options.get("model"), options.get("teacher"), options.get("judge_model"))
    )
    # A missing key is told now, and not half way.
    model = await host.models.get(po, given)
    teacher = (await host.models.get(po, teacher or model.id)).id
    window = (model.context_window or limits.context_tokens) * CHARACTERS_PER_TOKEN
    room = min(_LONGEST_EXAMPLES, window // 4)

    calls_a_row = calls_of_a_row(po, any(row.case.expect.judge for row in rows))
    max_calls, max_cost = options.get("max_calls"), options.get("max_cost")
    whole = await in_own_thread(lambda: split_rows(rows, seed, po.body))
    split = _trimmed(whole, None if max_calls is None else max_calls / calls_a_row)
    own, has_own_examples = model, bool(read.covered)
    if given and model_for_cases(host, po, model.id) is None and (read.for_gate or read.covered):
        own = await host.models.get(po, None)
    if own.id != model.id:
        read = _with_validation_for_gate(read, split)
    compared = len(split.held_out) if given not in (None, teacher) else 0
    tries = (
        (model.id, tries_of_search(split)),
        (own.id, TRIES_IN_GATE * read.for_gate),
        (teacher, compared),
    )
    calls = [(name, count * calls_a_row) for name, count in tries]
    size = usual_call(registry, po, split, room)
    full = await in_own_thread(lambda: estimate(pool, calls, size, teacher))
    max_calls = max_calls or full.calls
    refusal, needed = _refusal(len(rows), whole, split, calls_a_row)
    plan = SearchPlan(
        po_name=po.name,
        model=model.id,
        teacher=teacher,
        seed=seed,
        training_rows=len(split.training),
        validation_rows=len(split.validation),
        held_out_rows=len(split.held_out),
        max_calls=max_calls,
        max_cost=limits.cost_usd if max_cost is None else max_cost,
        estimated_cost_usd=full.cost_usd
        and round(full.cost_usd * min(max_calls / full.calls, 1), 6),
        refusal=refusal,
        rows_needed=needed,
    )
    return Job(
        po=po,
        registry=registry,
        rows=read,
        split=split,
        distinct_rows=len(whole),
        plan=plan,
        model=given,
        judge=judge or given,
        workdir=host.workdir(options.get("workdir")),
        room_for_examples=room,
        may_quote_validation=own.id == model.id or not has_own_examples,
        teacher_call_cost=full.teacher_call_cost,
        scrub=host.scrub,
    )


def model_for_cases(host: Host, po: PromptObject, searched: str) -> str | None:
    """The cases must pass on the model that the object will go on to use, if one is named."""
    return None if host.models.named(po) else searched


def _with_validation_for_gate(rows: Rows, split: Split) -> Rows:
    """A search on another model shows nothing of how the object's own does on its examples."""
    messages = {row.case.message for row in split.validation}
    covered = [each for each in rows.covered if each.case.message not in messages]
    return replace(rows, covered=covered, for_gate=rows.for_gate + len(rows.covered) - len(covered))


def _refusal(
    rows: int, whole: Split, used: Split, calls_a_row: int
) -> tuple[str | None, int | None]:
    """Why no gain could be proved, if so, and how many rows that would take."""
    if not _can_prove(whole):
        needed = max(FEWEST_ROWS, len(whole) + 1)
        has = f"{len(whole):,}" + " without duplicates" * (len(whole) < rows)
        return (
            f"There are too few rows to tell a gain from chance: {has}. It takes at least "
            f"{needed:,}, apart from those that the prompt quotes, and about 200 to show a gain "
            "of 15 points."
        ), needed
    if not _can_prove(used):
        least = ceil(FEWEST_HELD_OUT / _HELD_OUT_CALLS * calls_a_row)
        return f"No gain can be proved in so few calls. Raise --max-calls to {least} or more.", None
    return None, None


def _can_prove(split: Split) -> bool:
    return len(split.held_out) >= FEWEST_HELD_OUT and len(split.validation) >= 2


def _check(options: SearchOptions) -> None:
    if unknown := options.keys() - SearchOptions.__annotations__.keys():
        known = ", ".join(SearchOptions.__annotations__)
        raise InvalidInput(f"`improve` has no option `{min(unknown)}`. It has: {known}.")
    check_type("`seed`", options.get("seed", 0), int)
    calls, cost = options.get("max_calls"), options.get("max_cost")
    if calls is not None and not (isinstance(calls, int) and 1 <= calls <= 10**9):
        raise InvalidInput("--max-calls (`max_calls`) must be a whole number from 1 to a billion.")
    if cost is not None and not (isinstance(cost, int | float) and 0 <= cost < float("inf")):
        raise InvalidInput("--max-cost (`max_cost`) must be a number of dollars, 0 or more.")
    if not isinstance(options.get("examples"), str | PathLike | None):
        raise InvalidInput("`examples` must be the path of a table. Save the rows as a CSV file.")
    if not options.get("examples") and (options.get("input") or options.get("expect")):
        raise InvalidInput("--input and --expect name columns of a table. Give it with --examples.")


def _read_rows(host: Host, registry: Registry, po: PromptObject, options: SearchOptions) -> Rows:
    suite = load_cases(host.location).about(po.name)
    if suite.broken:
        raise InvalidInput(f"Mend the cases of {po.name} first. {next(iter(suite.broken))}")
    if file := options.get("examples"):
        table = load_table(Path(file), po, options.get("input"), options.get("expect", ()))
        source, rows, warnings = Path(file).name, table.cases, table.warnings
    else:
        rows = select_cases(suite, po.name, registry).cases
        source, warnings = "its cases", suite.warnings
    messages = {row.case.message for row in rows}
    covered = [each for each in suite.cases if each.case.example and each.case.message in messages]
    return Rows(source, rows, warnings, covered, len(suite.cases) - len(covered))


def _trimmed(split: Split, tries: float | None) -> Split:
    """Rows past these numbers are left out, and not moved, so no budget changes a row's side."""
    held_out, validation = _MOST_HELD_OUT, _MOST_VALIDATION
    if tries is not None:
        held_out = min(held_out, int(tries * _HELD_OUT_CALLS))
        validation = min(validation, int(tries * _VALIDATION_CALLS))
    return Split(
        split.training[:_MOST_TRAINING], split.validation[:validation], split.held_out[:held_out]
    )
