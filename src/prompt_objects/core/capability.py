"""A capability's policy, and the outcomes of a call: a result, a wait or a change."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, JsonValue

RequestKind = Literal["ask_human", "confirm_action", "review_output", "provide_input"]


@dataclass(frozen=True)
class Policy:
    repeatable: bool = False
    """Safe to run twice, and beside other calls."""
    guarded: bool = True
    """Reaches outside, so only a person can grant it."""
    journaled: bool = False
    """All its effects go through the context, which applies each once: it can always be resumed."""
    asks: bool = False
    """Each call needs approval, unless the manifest allows it."""
    timeout: float | None = None
    untrusted: bool = False
    """A person's primitive whose results others wrote, such as a web search."""


@dataclass(frozen=True)
class Attachment:
    name: str
    media_type: str
    data: bytes


@dataclass(frozen=True)
class Result:
    """What the model reads. The text of an error starts with `Error`."""

    text: str
    is_error: bool = False
    images: tuple[Attachment, ...] = ()
    is_stub: bool = False
    head_and_tail: int | None = None
    """Of a text longer than this, a model sees this many characters, half from each end. It can
    read the rest with `read_result`. Code gets all of it."""
    loads: tuple[str, ...] = ()
    """Tools that the caller holds, which its thread is offered from now on."""

    @classmethod
    def error(cls, message: object) -> "Result":
        return cls(f"Error: {message}", is_error=True)


class Wait(BaseModel, frozen=True):
    """Call again once the request is answered, all the runs have ended, or the time has come.

    The next call finds this value in `ctx.resumed`, `memo` included.
    """

    request_id: str | None = None
    run_ids: tuple[str, ...] = ()
    until: float | None = None
    memo: JsonValue = None


class Question(BaseModel, frozen=True):
    """`detail` is shown verbatim below the question: a command or a diff."""

    kind: RequestKind = "ask_human"
    question: str
    options: tuple[str, ...] = ()
    detail: str = ""
    secret_name: str | None = None


class Edit(BaseModel, frozen=True):
    """A definition file's text before and after. None means that there is no such file."""

    path: str
    old: str | None
    new: str | None


class NewCases(BaseModel, frozen=True):
    """Cases to add to those of an object or a primitive, each as it would be written in a file."""

    kind: Literal["object", "primitive"]
    subject: str
    cases: tuple[dict[str, Any], ...]


class Change(BaseModel, frozen=True):
    """A proposal to edit definitions. The runtime validates, gets approval, writes and commits.

    `summary` is the commit's subject and `result` what the model reads afterwards. With
    `always_ask`, a person decides even if nobody gains anything.
    """

    edits: tuple[Edit, ...]
    summary: str
    result: str
    reason: str = ""
    always_ask: bool = False
    cases: NewCases | None = None


Outcome = Result | Wait | Change
