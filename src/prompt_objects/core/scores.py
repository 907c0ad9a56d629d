"""Pass rates, and whether the difference between two of them could be chance."""

from collections.abc import Iterable
from math import comb, sqrt
from typing import Self

from pydantic import BaseModel, computed_field

_Z_95 = 1.96


class Score(BaseModel, frozen=True):
    """`low` and `high` bound the true pass rate with 95% confidence, by Wilson's method."""

    passed: int = 0
    total: int = 0

    @classmethod
    def of(cls, outcomes: Iterable[bool]) -> Self:
        listed = list(outcomes)
        return cls(passed=sum(listed), total=len(listed))

    @property
    def rate(self) -> float:
        return self.passed / self.total if self.total else 0

    @computed_field  # type: ignore[prop-decorator]
    @property
    def low(self) -> float:
        return self._bound(-1)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def high(self) -> float:
        return self._bound(1)

    def _bound(self, side: int) -> float:
        square = _Z_95**2
        spread = _Z_95 * sqrt(self.passed * (1 - self.rate) + square / 4)
        return round((self.passed + square / 2 + side * spread) / (self.total + square), 4) + 0.0

    def __str__(self) -> str:
        return f"{self.passed:,} of {self.total:,} ({self.rate:.0%})"

    @property
    def with_interval(self) -> str:
        interval = f"95% interval {self.low:.0%} to {self.high:.0%}"
        return f"{self.passed:,} of {self.total:,} ({self.rate:.0%}; {interval})"


class Difference(BaseModel, frozen=True):
    """Two versions on the same cases. Only the cases where they differ tell them apart."""

    mended: int = 0
    broken: int = 0

    @classmethod
    def of(cls, before: Iterable[bool], after: Iterable[bool]) -> Self:
        pairs = list(zip(before, after, strict=True))
        return cls(mended=pairs.count((False, True)), broken=pairs.count((True, False)))

    @property
    def gain(self) -> int:
        return self.mended - self.broken

    @computed_field  # type: ignore[prop-decorator]
    @property
    def p_value(self) -> float:
        """How often two equally good versions show such a gain: McNemar's exact test, one-sided."""
        differing = self.mended + self.broken
        ways = term = comb(differing, self.mended)
        for mended in range(self.mended, differing):
            term = term * (differing - mended) // (mended + 1)
            ways += term
        return ways / (1 << differing)
