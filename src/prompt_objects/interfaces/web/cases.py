"""Routes that pin and fork runs, list, edit and run cases, and overrule what the cases refused."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from prompt_objects.app import (
    CaseEdit,
    CaseList,
    Feedback,
    Listing,
    Paging,
    Pinned,
    Refusal,
    RefusalLog,
    Report,
)
from prompt_objects.core.approvals import Effects
from prompt_objects.core.verdicts import Verdict
from prompt_objects.core.views import Run
from prompt_objects.interfaces.web.definitions import Draft
from prompt_objects.interfaces.web.objects import Problems
from prompt_objects.interfaces.web.routing import (
    STILL_GOING,
    Body,
    Count,
    Cursor,
    Env,
    Line,
    RunReply,
)

router = APIRouter(prefix="/api", tags=["cases"])


class NewFork(Body):
    at: int | None = Field(None, description="The step's place in the timeline, from 1.")
    prompt: str | None = Field(None, description="For the step's object, in this fork only.")
    message: str | None = Field(None, description="In place of that of a message step.")
    result: str | None = Field(None, description="In place of that of a call step.")
    model: Line | None = None
    workdir: Line | None = None
    effects: Effects = Field("real", description="`ask` before the first, or `stub` them all.")
    client_request_id: Line | None = Field(None, description="The same id gives the same fork.")
    wait: bool = True


class Pin(Body):
    name: Line | None = None
    contains: list[Line] = Field([], max_length=100)
    judge: str | None = None


class NewFeedback(Body):
    right: bool | None = Field(None, description="True if the answer was right.")
    answer: str | None = Field(None, description="The right one, or its fields that were wrong.")


class FeedbackList(BaseModel):
    feedback: list[Feedback]


class Trial(Body):
    subject: Line | None = Field(None, description="An object or a primitive. Default: all.")
    models: list[Line] = Field([], max_length=20)
    judge_model: Line | None = None
    repeat: int = 1
    max_calls: int | None = Field(None, ge=1)
    max_cost: float | None = Field(None, ge=0)
    examples: Line | None = Field(None, description="A table in the environment or its workdir.")
    input: Line | None = Field(None, description="Its column of messages.")
    expect: list[Line] = Field([], max_length=100, description="Its columns of right answers.")
    min_score: float | None = Field(None, ge=0, le=1)


class CaseChange(Body, CaseEdit):
    pass


class CaseChoice(Body):
    only: Line | None = Field(None, description="A case's id. Default: all.")


class Checked(BaseModel):
    """With no `verdict`, the change concerns no case."""

    verdict: Verdict | None
    summary: str


class Refusals(Listing):
    refusals: list[Refusal]


class Overruled(BaseModel):
    hash: str


@router.post("/runs/{run_id}/fork", responses=STILL_GOING)
async def fork_run(run_id: str, fork: NewFork, env: Env, reply: RunReply) -> Run:
    """Go on from a step in a new tree. Gives its root run, as a message does."""
    run = await env.fork(run_id, **fork.model_dump(exclude={"wait"}))
    return await reply.wait(run) if fork.wait else reply.accepted(run)


@router.post("/runs/{run_id}/pin")
async def pin_run(run_id: str, pin: Pin, env: Env) -> Pinned:
    """Keep a completed run as a case of its object."""
    return await env.cases.pin(run_id, **pin.model_dump())


@router.post("/runs/{run_id}/feedback")
async def give_feedback(run_id: str, given: NewFeedback, env: Env) -> Feedback:
    """Keep a completed run as an example. It replaces earlier feedback on that run."""
    return await env.cases.feedback(run_id, **given.model_dump())


@router.delete("/runs/{run_id}/feedback")
async def remove_feedback(run_id: str, env: Env) -> Feedback:
    """Take it back, and delete its case."""
    return await env.cases.remove_feedback(run_id)


@router.get("/threads/{thread_id}/feedback")
async def list_feedback(thread_id: str, env: Env) -> FeedbackList:
    """That of the thread's runs, newest run first."""
    return FeedbackList(feedback=await env.cases.feedback_in(thread_id))


@router.post("/test")
async def run_cases(trial: Trial, env: Env) -> Report:
    """Run cases against the real model. 200 whether or not they pass: read `ok`."""
    table = trial.examples and env.cases.table_within(trial.examples)
    return await env.cases.test(**trial.model_dump(exclude={"examples"}), examples=table)


@router.get("/prompt_objects/{po_name}/cases")
def list_cases(po_name: str, env: Env) -> CaseList:
    """Each with its latest results, and the files that hold them."""
    return env.cases.of_objects.listing(po_name)


@router.post("/prompt_objects/{po_name}/cases/validate")
def validate_case(po_name: str, change: CaseChange, env: Env) -> Problems:
    """Nothing is written. Lines are counted within `new`."""
    return Problems(problems=env.cases.of_objects.problems(po_name, change))


@router.patch("/prompt_objects/{po_name}/cases")
def change_case(po_name: str, change: CaseChange, env: Env) -> CaseList:
    """Add, change or delete a case, in a commit. 409 if `old` is no longer there."""
    return env.cases.of_objects.save(po_name, change)


@router.post("/prompt_objects/{po_name}/cases/run", status_code=202)
async def start_cases(po_name: str, choice: CaseChoice, env: Env) -> CaseList:
    """Start them, and read their results from the listing. 409 if they are running already."""
    return await env.cases.of_objects.start(po_name, choice.only)


@router.delete("/prompt_objects/{po_name}/cases/run", status_code=204)
async def stop_cases(po_name: str, env: Env) -> None:
    """The results so far are kept."""
    await env.cases.of_objects.stop(po_name)


@router.post("/source/check")
async def check_source(draft: Draft, env: Env) -> Checked:
    """Run the cases on a file's new text. Nothing is saved."""
    verdict = await env.cases.check(draft.path, draft.text)
    return Checked(verdict=verdict, summary=verdict.summary if verdict else "")


@router.get("/refusals")
def list_refusals(
    env: Env, po_name: Line | None = None, count: Count = 50, cursor: Cursor = None
) -> Refusals:
    """The changes that cases refused, newest first."""
    page = Paging(count, cursor)
    found = RefusalLog(env.location, env.read.log).latest(page, po_name)
    return Refusals(refusals=found, next_cursor=page.next_cursor)


@router.post("/refusals/{refusal_id}/overrule")
async def overrule(refusal_id: str, env: Env) -> Overruled:
    """Apply the change after all. 409 if a file that it edits has changed since."""
    return Overruled(hash=await env.cases.overrule(refusal_id))
