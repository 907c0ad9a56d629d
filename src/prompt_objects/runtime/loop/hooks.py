"""The points at which a feature takes part in a run. With the defaults, the kernel runs alone."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

from pydantic import JsonValue

from prompt_objects.capabilities.protocols import CallContext, Capability
from prompt_objects.capabilities.registry import Registry
from prompt_objects.core.capability import Question
from prompt_objects.core.errors import LimitReached
from prompt_objects.core.events import Place, TreeSettings
from prompt_objects.core.model import Model
from prompt_objects.core.verdicts import Verdict
from prompt_objects.journal.transaction import Transaction
from prompt_objects.runtime.limits.locks import Locks


@dataclass(frozen=True)
class PayingTree:
    """The tree that pays for running cases, and the definitions that are in force."""

    tree_id: str
    settings: TreeSettings
    locks: Locks
    registry: Registry


@dataclass(frozen=True)
class ProposedChange:
    before: Registry
    after: Registry
    payer: PayingTree


@dataclass(frozen=True)
class StartingCall:
    """A call that holds its resource keys, and is about to act on its bound arguments."""

    tree_id: str
    capability: Capability
    arguments: dict[str, Any]
    ctx: CallContext


@dataclass(frozen=True)
class JobQuestion:
    question: Question
    memo: JsonValue


@dataclass(frozen=True)
class JobStep:
    """Once a person has answered the job's question, it has the `answer` and that `memo`."""

    place: Place
    tree: PayingTree
    answer: str | None
    memo: JsonValue


@dataclass(frozen=True)
class Hooks:
    check_change: Callable[[ProposedChange], Awaitable[Verdict | None]] | None = None
    """Called before an object's change is written. A verdict with blocking cases refuses it."""
    run_cases: Callable[[PayingTree, str], Awaitable[Verdict]] | None = None
    """Runs the cases of the object with this name."""
    check_budget: Callable[[Transaction], LimitReached | None] = lambda _: None
    """A further budget, checked in the write that starts a model call."""
    wrap_capability: Callable[[Capability, str], Capability] = lambda capability, _: capability
    """Gets the capability that is about to be called, and the workspace's id."""
    watch_call: Callable[[StartingCall], AbstractAsyncContextManager[str | None]] = lambda _: (
        nullcontext()
    )
    """Held for as long as a call acts. If it gives a warning, a person has to approve the call."""
    wrap_model: Callable[[Model], Model] = lambda model: model
    uses_fallbacks: bool = True
    jobs: Mapping[str, Callable[[JobStep], Awaitable[JobQuestion | str]]] = field(
        default_factory=dict
    )
    """By name. Each gives a question or its run's answer, and after a crash is called again."""
