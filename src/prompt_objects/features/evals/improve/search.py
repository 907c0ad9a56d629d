"""The search for a better prompt. It is given no held-out row."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil
from random import Random
from typing import Literal

from prompt_objects.core.errors import PromptObjectsError
from prompt_objects.core.history import CHARACTERS_PER_TOKEN
from prompt_objects.core.scores import Difference, Score
from prompt_objects.core.text import counted
from prompt_objects.core.verdicts import CaseResult
from prompt_objects.environment.loading.cases import FiledCase
from prompt_objects.features.evals.improve import teacher
from prompt_objects.features.evals.improve.candidates import Candidate, choose_examples
from prompt_objects.features.evals.improve.estimate import FAILURES_READ, REWRITES
from prompt_objects.features.evals.improve.job import Job
from prompt_objects.features.evals.improve.scorer import Scorer, passes, spend_on
from prompt_objects.features.evals.improve.views import ScoredCandidate

# The best of several candidates often leads by luck. One that leads by less is not worth a proof.
_PROMISING = 0.25
_HOPELESS, _FEWEST_TO_RACE = -3, 20
# On fewer validation rows, a tie does not show that fewer examples are as good.
_FEWEST_TO_TIE = 30
_SUCCESSES_READ, _MOST_MISSES = 2, 2


@dataclass(frozen=True)
class Finalist:
    name: str
    candidate: Candidate
    passed: Sequence[bool]


class Search:
    """`kept_back` is how many tries of a row the proof needs, which the search must not spend."""

    def __init__(
        self,
        job: Job,
        scorer: Scorer,
        training: Sequence[FiledCase],
        validation: Sequence[FiledCase],
        kept_back: int,
    ) -> None:
        self._job, self._scorer, self._kept_back = job, scorer, kept_back
        self._training, self._validation = training, validation
        self._scored: list[Finalist] = []
        self._tried: set[Candidate] = set()
        self._on_training: dict[str, dict[FiledCase, CaseResult]] = {}
        self.was_cut_short = False

    async def finalists(self) -> list[Finalist]:
        """Those that beat the original on the validation rows, best first."""
        original = self._job.original
        self._scorer.step("Scoring the present prompt", len(self._validation))
        self._first = await self._scorer.results(original, self._validation)
        self._record(Finalist("The present prompt", original, passes(self._first)), "original")

        await self._try_examples(1)
        with_most = self._scored[-1]
        await self._try_rewrites()
        await self._try_examples(1 / 3)
        for draw in (1, 2):
            if not all(self._leader.passed):
                await self._try_examples(2 / 3, draw)
        if self._leader.candidate.instructions != original.instructions:
            alone = Candidate(self._leader.candidate.instructions)
            await self._validate("The rewrite with no examples", "rewrite", alone)

        before = self._scored[0].passed
        ranked = sorted(
            self._scored, key=lambda each: (each is not self._leader, -sum(each.passed))
        )
        finalists = [each for each in ranked if _is_ahead(each.passed, before)]
        refitted = finalists and self._refitted(with_most)
        return [refitted, *finalists] if refitted else finalists

    def _refitted(self, with_most: Finalist) -> Finalist | None:
        """The leader with the validation rows as examples too, now that they have done their job.

        No row is left to score it on, but the proof. So it is made only if examples help, the
        most of them did about as well as the leader, and some answers are still wrong.
        """
        leader = self._leader
        helps = leader.candidate.examples and with_most.candidate.examples
        if not (helps and self._job.may_quote_validation) or all(leader.passed):
            return None
        if _is_ahead(leader.passed, with_most.passed):
            return None
        results = self._on_training[self._job.original.instructions]
        results = results | dict(zip(self._validation, self._first, strict=True))
        examples = self._examples([*self._training, *self._validation], results, 1)
        candidate = self._job.with_examples(leader.candidate.instructions, examples)
        if len(examples) <= len(with_most.candidate.examples) or not self._affords(0, candidate):
            return None
        name = f"{counted(len(examples), 'example')}, from the validation rows too"
        return Finalist(name, candidate, leader.passed)

    def _examples(
        self, rows: Sequence[FiledCase], results: Mapping[FiledCase, CaseResult], share: float
    ) -> list[str]:
        """Rows that the present prompt gets wrong come first, as they have most to teach."""
        rows = sorted(rows, key=lambda row: row not in results or results[row].status == "passed")
        return choose_examples(rows, results, self._job.room_for_examples, share)

    async def _try_examples(self, share: float, draw: int = 0) -> None:
        instructions = self._job.original.instructions
        await self._failures(instructions)
        results, rows = self._on_training[instructions], list(self._training)
        if draw:
            Random(f"{self._job.plan.seed} {draw}").shuffle(rows)
            examples = choose_examples(rows, results, self._job.room_for_examples, share)
        else:
            examples = self._examples(rows, results, share)
        if examples:
            name = counted(len(examples), "example") + (f", draw {draw + 1}" if draw else "")
            candidate = self._job.with_examples(self._leader.candidate.instructions, examples)
            if candidate.instructions != instructions:
                name = f"The rewrite with {name}"
            await self._validate(name, "examples", candidate)

    async def _try_rewrites(self) -> None:
        """Each builds on the last that was no worse. The teacher is not asked on after misses."""
        instructions, misses = self._job.original.instructions, 0
        read: set[FiledCase] = set()
        for number in range(1, REWRITES + 1):
            failures = await self._failures(instructions, read)
            needs = len(failures) + len(self._validation) + 1
            if not failures or misses == _MOST_MISSES:
                return
            if not self._affords(needs, self._leader.candidate, self._job.teacher_call_cost):
                return
            read.update(failures)
            self._scorer.step(f"The teacher reads {counted(len(failures), 'failure')}")
            results = self._on_training[instructions]
            right = [each for each in results.values() if each.status == "passed"]
            shown = [*right[:_SUCCESSES_READ], *(results[row] for row in failures)]
            asked = teacher.question(self._job.registry, self._job.po, instructions, shown)
            try:
                rewrite = teacher.proposal(await self._scorer.ask_teacher(asked), instructions)
            except PromptObjectsError as error:
                self._scorer.note(f"The teacher failed, so the search went on without it. {error}")
                return
            if await self._is_no_worse(f"Rewrite {number}", rewrite, failures):
                instructions, misses, read = rewrite or "", 0, set()
            else:
                misses += 1

    async def _is_no_worse(
        self, name: str, rewrite: str | None, failures: Sequence[FiledCase]
    ) -> bool:
        """A rewrite that mends none of the rows that the teacher read gets no further."""
        if rewrite is None:
            self._scorer.note(f"{name}: the teacher gave no new prompt of a usable length.")
            return False
        self._scorer.step(f"{name}, on those failures", len(failures))
        results = await self._scorer.results(Candidate(rewrite), failures)
        if not any(passes(results)):
            self._scorer.note(f"{name} mended none of the failures that the teacher read.")
            return False
        self._on_training[rewrite] = dict(zip(failures, results, strict=True))
        leader = self._leader
        candidate = replace(leader.candidate, instructions=rewrite)
        name += " with the examples" if candidate.examples else ""
        return await self._validate(name, "rewrite", candidate) >= sum(leader.passed)

    async def _failures(
        self, instructions: str, besides: Container[FiledCase] = ()
    ) -> list[FiledCase]:
        """Training rows are run, with no examples, only until enough of them have failed."""
        results, candidate = self._on_training.setdefault(instructions, {}), Candidate(instructions)
        while True:
            failed = [
                row
                for row, each in results.items()
                if each.status != "passed" and row not in besides
            ]
            batch = [row for row in self._training if row not in results][:FAILURES_READ]
            if len(failed) >= FAILURES_READ or not batch:
                return failed[:FAILURES_READ]
            if not self._affords(len(batch) + len(self._validation), self._leader.candidate):
                return failed
            self._scorer.step("Looking for failures in the training rows", len(batch))
            results |= zip(batch, await self._scorer.results(candidate, batch), strict=True)

    async def _validate(
        self, name: str, kind: Literal["examples", "rewrite"], candidate: Candidate
    ) -> int:
        """How many validation rows it passes, or -1 if it is given up."""
        rows = self._validation
        if candidate in self._tried or not self._affords(len(rows), candidate):
            return -1
        self._scorer.step(f"Scoring: {name}", len(rows))
        half = len(rows) // 2 if len(rows) >= _FEWEST_TO_RACE else 0
        passed = passes(await self._scorer.results(candidate, rows[:half]))
        if Difference.of(self._leader.passed[:half], passed).gain > _HOPELESS:
            passed += passes(await self._scorer.results(candidate, rows[half:]))
        self._record(Finalist(name, candidate, passed), kind)
        return sum(passed) if len(passed) == len(rows) else -1

    def _record(self, scored: Finalist, kind: Literal["original", "examples", "rewrite"]) -> None:
        self._tried.add(scored.candidate)
        leads = len(scored.passed) == len(self._validation) and self._beats_leader(scored)
        if leads:
            self._leader = scored
        if len(scored.passed) == len(self._validation):
            self._scored.append(scored)
        shown = ScoredCandidate(
            name=scored.name, kind=kind, score=Score.of(scored.passed), leads=leads
        )
        self._scorer.tell(candidates=(*self._scorer.progress.candidates, shown))

    def _beats_leader(self, scored: Finalist) -> bool:
        if not self._scored:
            return True
        lead = sum(scored.passed) - sum(self._leader.passed)
        has_fewer = len(scored.candidate.examples) < len(self._leader.candidate.examples)
        return lead > 0 or (lead == 0 and has_fewer and len(self._validation) >= _FEWEST_TO_TIE)

    def _affords(self, tries: int, candidate: Candidate, further_cost: float = 0) -> bool:
        """Whether enough is left for these tries and then the proof, going by the first scoring."""
        spends = list(map(spend_on, self._validation, self._first))
        calls = [each.model_calls for each in spends]
        # Where rows differ in their calls, so may the next ones.
        calls_a_try = min(1.25 * sum(calls) / len(calls), max(calls))
        longest = max(len(candidate.body), len(self._leader.candidate.body))
        added = max(longest - len(self._job.po.body), 0) / CHARACTERS_PER_TOKEN * sum(calls)
        growth = 1 + added / (sum(each.usage.input_tokens for each in self._first) or 1)
        cost_a_try = growth * sum(each.cost_usd for each in spends) / len(spends)

        spent, plan, tries = self._scorer.spent, self._job.plan, tries + self._kept_back
        affords = (
            spent.model_calls + ceil(tries * calls_a_try) <= plan.max_calls
            and spent.cost_usd + tries * cost_a_try + further_cost <= plan.max_cost
        )
        self.was_cut_short |= not affords
        return affords


def _is_ahead(passed: Sequence[bool], of: Sequence[bool]) -> bool:
    return Difference.of(of, passed).p_value <= _PROMISING
