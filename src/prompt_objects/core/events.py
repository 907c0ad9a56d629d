"""What the journal stores. Only an erasure changes an event. It is a stored format: only add."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, Field, JsonValue

from prompt_objects.core.approvals import Effects
from prompt_objects.core.capability import Change, Question, Wait
from prompt_objects.core.conversation import Image, Part, Turn
from prompt_objects.core.guests import GUEST_PREFIXES
from prompt_objects.core.marks import UNMARKED, Mark
from prompt_objects.core.model import Tokens
from prompt_objects.core.verdicts import Verdict
from prompt_objects.core.views import Ending, RunError

CapabilityKind = Literal["object", "universal", "stdlib", "custom", "learned", "mcp"]
# `invalid`: nothing ran. `unknown`: it was cut off, and may or may not have had its effect.
CallOutcome = Literal["ok", "error", "invalid", "unknown"]
ArtifactMode = Literal["replace", "version"]

# Most events have no mark, and then it is not stored.
StoredMark = Annotated[Mark, Field(exclude_if=lambda mark: not mark)]

_ONLY_IF_SET = Field(exclude_if=lambda value: not value)
# In characters, of a reply that did not finish.
LONGEST_PARTIAL = 200_000

# In place of a thread, for the event that tells every process of an erasure.
ERASURES = "erasures"

_UNATTENDED_SOURCES = ("timer:", "schedule:", "service:", "webhook:", "artifact:", *GUEST_PREFIXES)


class Origin(BaseModel, frozen=True):
    """Where a fork left another tree: its root run, and the number of the step, from 1."""

    run_id: str
    step: int


class StubSource(BaseModel, frozen=True):
    """The tree whose results a fork's stubs give, and the cursor at which the fork left it."""

    run_id: str
    cursor: int


class TreeSettings(BaseModel, frozen=True):
    """Fixed when a root run is taken in, and shared by all its descendants."""

    source: str
    model: str | None
    workdir: str
    model_calls: int
    cost_usd: float
    deadline: float
    depth: int
    context_tokens: int
    tool_calls: int | None = None
    stored_mb: float | None = None
    fork: Origin | None = None
    # By object, in place of the prompt in its file.
    prompts: dict[str, str] = {}
    # The process named `model` for all its runs, and the message named none.
    model_is_default: Annotated[bool, _ONLY_IF_SET] = False
    # Alone among these it can change: a person's answer turns `ask` into one of the others.
    effects: Annotated[Effects, Field(exclude_if=lambda effects: effects == "real")] = "real"
    stubs_from: Annotated[StubSource | None, _ONLY_IF_SET] = None

    @property
    def attended(self) -> bool:
        """Whether a person who is no guest started it. All others share the daily budget."""
        return not self.source.startswith(_UNATTENDED_SOURCES)


class Link(BaseModel, frozen=True):
    """One run in a chain of callers. `digest` is of the message that it was given."""

    po_name: str
    run_id: str
    thread_id: str
    digest: str


class ThreadOpened(BaseModel, frozen=True):
    kind: Literal["thread_opened"] = "thread_opened"
    workspace_id: str
    source: str | None = None
    name: str | None = None
    parent: Link | None = None
    thread_type: str | None = None


class RunQueued(BaseModel, frozen=True):
    """A message. The model reads `header` before `content`. Only a root run has `tree`.

    A retry repeats the message of the run `retry_of`. If the model has read that already, at the
    thread's event `read_at`, it does not get it again. A feature does a `job`, and no model.
    """

    kind: Literal["run_queued"] = "run_queued"
    sender: str
    content: str
    header: str = ""
    images: tuple[Image, ...] = ()
    tree: TreeSettings | None = None
    callers: tuple[Link, ...] = ()
    parent_call_id: str | None = None
    client_request_id: str | None = None
    output_schema: dict[str, JsonValue] | None = None
    # The model reads that schema with the message. In older events, the system prompt has it.
    tells_schema: Annotated[bool, _ONLY_IF_SET] = False
    mark: StoredMark = UNMARKED
    retry_of: Annotated[str | None, _ONLY_IF_SET] = None
    read_at: Annotated[int | None, _ONLY_IF_SET] = None
    job: Annotated[str | None, _ONLY_IF_SET] = None


class RunStarted(BaseModel, frozen=True):
    kind: Literal["run_started"] = "run_started"


class Steered(BaseModel, frozen=True):
    """A further message to a run that is under way."""

    kind: Literal["steered"] = "steered"
    sender: str
    content: str
    header: Annotated[str, _ONLY_IF_SET] = ""
    images: tuple[Image, ...] = ()
    client_request_id: str | None = None
    mark: StoredMark = UNMARKED


class SteeringRead(BaseModel, frozen=True):
    """Here the messages that steered the run enter what the model reads."""

    kind: Literal["steering_read"] = "steering_read"


class Inherited(BaseModel, frozen=True):
    """A part of the conversation that took place elsewhere, or a summary of its beginning."""

    kind: Literal["inherited"] = "inherited"
    turns: tuple[Turn, ...] = ()
    summary: str = ""


class Forked(BaseModel, frozen=True):
    """All of this run so far is a copy, from the last of `threads`; the rest are its forebears."""

    kind: Literal["forked"] = "forked"
    threads: tuple[str, ...]
    cut_results: dict[str, str] = {}
    message_edited: bool = False
    mark: StoredMark = UNMARKED
    # The version of each note that the model has seen, or has written itself.
    notes_seen: Annotated[dict[str, str], _ONLY_IF_SET] = {}
    # The tools that earlier runs of the thread had loaded.
    loaded_tools: Annotated[tuple[str, ...], _ONLY_IF_SET] = ()


class RunEnded(BaseModel, frozen=True):
    """`partial` is the text of a reply that was still streaming, or had broken off."""

    kind: Literal["run_ended"] = "run_ended"
    reply_to: str
    status: Ending
    response: str | None = None
    error: RunError | None = None
    output: JsonValue = None
    partial: Annotated[str, _ONLY_IF_SET] = ""


class FilesShown(BaseModel, frozen=True):
    """The blob `text` has the object's context files, as all of this run's requests show them."""

    kind: Literal["files_shown"] = "files_shown"
    text: str
    mark: StoredMark = UNMARKED


class NotesShown(BaseModel, frozen=True):
    """The model reads `text` about the workspace's notes.

    It goes before the message, or after the results, that the event `at` added. With 0 it goes
    before all but the summary, and with None last. `versions` has the keys that it tells of, with
    "" for one that was deleted.
    """

    kind: Literal["notes_shown"] = "notes_shown"
    text: str
    at: int | None = None
    versions: dict[str, str] = {}
    keys_only: Annotated[bool, _ONLY_IF_SET] = False
    mark: StoredMark = UNMARKED


class ModelStarted(BaseModel, frozen=True):
    """What the model saw: these three blobs, and the thread as folded up to this event.

    A call that writes a summary saw the blob `transcript`, which tells the thread up to the event
    `summarising`.
    """

    kind: Literal["model_started"] = "model_started"
    process: str
    model: str
    definition: str
    system: str
    tools: str
    summarising: int | None = None
    transcript: str | None = None


class ModelReplied(BaseModel, frozen=True):
    kind: Literal["model_replied"] = "model_replied"
    model: str
    parts: tuple[Part, ...]
    tokens: Tokens
    truncated: bool = False


class ModelFailed(BaseModel, frozen=True):
    """One failed attempt, which had streamed `partial`. With no `retry_at` it was the last.

    With a `fallback`, the run goes on with that model. This one may be asked again at `ready_at`.
    """

    kind: Literal["model_failed"] = "model_failed"
    model: str
    error: RunError
    retry_at: float | None
    tokens: Tokens | None = None
    request_tokens: int = 0
    ready_at: float | None = None
    fallback: str | None = None
    partial: Annotated[str, _ONLY_IF_SET] = ""


class ModelSilent(BaseModel, frozen=True):
    """The call is still open, and nothing has come for a while."""

    kind: Literal["model_silent"] = "model_silent"
    model: str
    message: str


class ModelInterrupted(BaseModel, frozen=True):
    """What a call used that left no reply: it was given up, or a job made it.

    It may follow the end of its run.
    """

    kind: Literal["model_interrupted"] = "model_interrupted"
    model: str
    tokens: Tokens


class Nudged(BaseModel, frozen=True):
    """The model gave an empty reply, or repeats itself. It reads `text`, and is asked again."""

    kind: Literal["nudged"] = "nudged"
    text: str
    # A warning that it repeats itself ends its last result, so that no turn is added.
    in_result: bool = False


class ResultsCut(BaseModel, frozen=True):
    """The results that the model has yet to see do not all fit, so it sees a part of each.

    `left_out` has the blobs that `read_result` can now give, by the id that it takes.
    """

    kind: Literal["results_cut"] = "results_cut"
    characters: int
    images: int
    left_out: dict[str, str] = {}


class ResultsDropped(BaseModel, frozen=True):
    """From here on the model reads a note in place of each of these old results.

    `left_out` has the blobs that `read_result` can now give, by the id that it takes.
    """

    kind: Literal["results_dropped"] = "results_dropped"
    call_ids: tuple[str, ...]
    left_out: dict[str, str] = {}


class SkillsKept(BaseModel, frozen=True):
    """From here on, loaded skills follow the summary, within this many characters."""

    kind: Literal["skills_kept"] = "skills_kept"
    characters: int


class ReasoningDropped(BaseModel, frozen=True):
    """The provider refused the thread's reasoning so far, which is therefore no longer sent."""

    kind: Literal["reasoning_dropped"] = "reasoning_dropped"


class AnswerRejected(BaseModel, frozen=True):
    """The last reply does not fit the run's schema. The model reads why, and answers again."""

    kind: Literal["answer_rejected"] = "answer_rejected"
    cause: str


class Compacted(BaseModel, frozen=True):
    """From here on the model reads `summary` in place of the thread up to the event `through`."""

    kind: Literal["compacted"] = "compacted"
    model: str
    summary: str
    through: int
    tokens: Tokens


class CallStarted(BaseModel, frozen=True):
    """A call made by another call has the id `<outer id>/<step>`."""

    kind: Literal["call_started"] = "call_started"
    process: str
    call_id: str
    name: str
    capability_kind: CapabilityKind
    arguments: dict[str, JsonValue]
    resumable: bool
    resumed: bool = False


class CallPaused(BaseModel, frozen=True):
    kind: Literal["call_paused"] = "call_paused"
    call_id: str
    wait: Wait
    for_approval: bool = False


class CallFinished(BaseModel, frozen=True):
    """`text` is what the model reads. If that was cut, the blob `full_text` has all of it."""

    kind: Literal["call_finished"] = "call_finished"
    call_id: str
    name: str
    capability_kind: CapabilityKind | None
    outcome: CallOutcome
    text: str
    images: tuple[Image, ...] = ()
    full_text: str | None = None
    mark: StoredMark = UNMARKED
    # In a fork: nothing was done.
    stub: Annotated[bool, _ONLY_IF_SET] = False
    # The tools that the thread is offered from here on, beside those that it had.
    loads: Annotated[tuple[str, ...], _ONLY_IF_SET] = ()


class CutOff(BaseModel, frozen=True):
    """All that was in flight in this run has stopped, by a crash or by an orderly shutdown."""

    kind: Literal["cut_off"] = "cut_off"
    crashed: bool


class Delegated(BaseModel, frozen=True):
    """`effect`, here and below, names a request that a call made, so that it is made only once."""

    kind: Literal["delegated"] = "delegated"
    effect: str
    po_name: str
    child_run_id: str
    child_thread_id: str


class ChildEnded(BaseModel, frozen=True):
    kind: Literal["child_ended"] = "child_ended"
    child_run_id: str


class Asked(BaseModel, frozen=True):
    """The answer `always` to a request with a `grant` approves all later ones with the same."""

    kind: Literal["asked"] = "asked"
    effect: str
    request_id: str
    question: Question
    grant: str | None = None
    # The grant in words, if it covers more than the question shows.
    grant_allows: Annotated[str, _ONLY_IF_SET] = ""


class Answered(BaseModel, frozen=True):
    kind: Literal["answered"] = "answered"
    request_id: str
    response: str
    # What the answer to a fork's question has settled for its tree.
    effects: Annotated[Effects | None, _ONLY_IF_SET] = None


class Withdrawn(BaseModel, frozen=True):
    kind: Literal["withdrawn"] = "withdrawn"
    request_id: str


class SentFile(BaseModel, frozen=True):
    name: str
    media_type: str
    blob: str


class Notified(BaseModel, frozen=True):
    """A message for the owners or, with a `file`, for the person whom the tree answers."""

    kind: Literal["notified"] = "notified"
    effect: str
    text: str
    file: SentFile | None = None


class DataChanged(BaseModel, frozen=True):
    kind: Literal["data_changed"] = "data_changed"
    effect: str | None = None
    workspace_id: str
    key: str
    value: JsonValue = None
    short_description: str | None = None
    deleted: bool = False
    mark: StoredMark = UNMARKED


class ScheduleChanged(BaseModel, frozen=True):
    """A call made or cancelled a schedule, and will give `result`.

    The schedule itself is no event, so that no replay of a journal can start it again.
    """

    kind: Literal["schedule_changed"] = "schedule_changed"
    effect: str
    schedule_id: str
    result: str


class ChangeIntended(BaseModel, frozen=True):
    """An approved change to definitions, stored before any file is written."""

    kind: Literal["change_intended"] = "change_intended"
    call_id: str
    change_id: str
    change: Change
    check: str = ""


class ChangeChecked(BaseModel, frozen=True):
    """The cases were run on a change. If any is `blocking`, the change was refused."""

    kind: Literal["change_checked"] = "change_checked"
    call_id: str
    check_id: str
    change: Change
    verdict: Verdict


class CasesRun(BaseModel, frozen=True):
    """What `run_cases` used. Its `verdict` lists no case."""

    kind: Literal["cases_run"] = "cases_run"
    call_id: str
    verdict: Verdict


class ArtifactRendered(BaseModel, frozen=True):
    """`html` is a blob. Revisions are numbered within a title; `version` gives it a new id."""

    kind: Literal["artifact_rendered"] = "artifact_rendered"
    effect: str
    workspace_id: str
    artifact_id: str
    title: str
    revision: int
    mode: ArtifactMode
    html: str
    data_keys: tuple[str, ...] = ()


class ArtifactFailed(BaseModel, frozen=True):
    """An error in a browser. The model reads it before the thread's next message."""

    kind: Literal["artifact_failed"] = "artifact_failed"
    artifact_id: str
    title: str
    revision: int
    message: str
    mark: StoredMark = UNMARKED


class ArtifactActed(BaseModel, frozen=True):
    """This run's message came from an artifact."""

    kind: Literal["artifact_acted"] = "artifact_acted"
    artifact_id: str
    revision: int
    workspace_id: str
    by_person: bool


class ArtifactDeleted(BaseModel, frozen=True):
    kind: Literal["artifact_deleted"] = "artifact_deleted"
    artifact_id: str


class FilesUndone(BaseModel, frozen=True):
    """A person undid, or redid, what a tree had changed in `count` files. `paths` are the first.

    The model reads it before the thread's next message.
    """

    kind: Literal["files_undone"] = "files_undone"
    redo: bool
    count: int
    paths: tuple[str, ...]


class Erased(BaseModel, frozen=True):
    """A text was erased from this thread's earlier events, so a fold of them is out of date.

    In the thread `ERASURES` it says that something, such as a whole thread, was erased anywhere.
    """

    kind: Literal["erased"] = "erased"


Event = Annotated[
    ThreadOpened
    | RunQueued
    | RunStarted
    | Steered
    | SteeringRead
    | Inherited
    | Forked
    | RunEnded
    | FilesShown
    | NotesShown
    | ModelStarted
    | ModelReplied
    | ModelFailed
    | ModelSilent
    | ModelInterrupted
    | Nudged
    | ResultsCut
    | ResultsDropped
    | SkillsKept
    | ReasoningDropped
    | AnswerRejected
    | Compacted
    | CallStarted
    | CallPaused
    | CallFinished
    | CutOff
    | Delegated
    | ChildEnded
    | Asked
    | Answered
    | Withdrawn
    | Notified
    | DataChanged
    | ScheduleChanged
    | ArtifactRendered
    | ArtifactFailed
    | ArtifactActed
    | ArtifactDeleted
    | FilesUndone
    | Erased
    | ChangeChecked
    | CasesRun
    | ChangeIntended,
    Field(discriminator="kind"),
]

# These carry the mark of a text that enters their thread.
BringsText = RunQueued | Steered | Forked | FilesShown | NotesShown | CallFinished | ArtifactFailed

# Others may write these about a run while it is being advanced. Any other event that the run's
# writer did not expect means that it is no longer the writer.
INBOX = ("answered", "child_ended", "steered", "model_interrupted")
# Nothing that a model or a transcript shows of a completed run depends on these.
TELEMETRY = (
    *("model_started", "model_failed", "model_silent"),
    *("call_started", "call_paused", "cut_off"),
)


@dataclass(frozen=True)
class Place:
    """Where an event belongs. A tree has the id of its root run."""

    thread_id: str
    po_name: str
    run_id: str | None = None
    tree_id: str | None = None


@dataclass(frozen=True)
class Entry:
    """A stored event. `seq` numbers it within its thread; `cursor` is for following the journal."""

    cursor: int
    place: Place
    seq: int
    at: float
    event: Event


@dataclass(frozen=True)
class Delta:
    """Text of a reply that is still streaming. The next event of that model call replaces it."""

    place: Place
    text: str
