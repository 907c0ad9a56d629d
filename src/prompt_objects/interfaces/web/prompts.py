"""Routes for prompts: list them, complete their arguments, render them and send them."""

from base64 import b64encode
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field, JsonValue

from prompt_objects.core.prompt_messages import Role
from prompt_objects.core.text import as_text
from prompt_objects.core.views import Run
from prompt_objects.interfaces.web.routing import STILL_GOING, Body, Env, Line, RunReply
from prompt_objects.interfaces.web.runs import Attached, NewMessage, send_message
from prompt_objects.prompts.lines import Suggestion, as_one_message, parse_line, suggestions

router = APIRouter(prefix="/api", tags=["prompts"])

_AS_TYPED = "What follows `/name` in a slash command: `key=value` pairs and text."


class PromptArgument(BaseModel):
    name: str
    type: str
    required: bool
    default: Any
    enum: list[Any]
    description: str


class PromptSummary(BaseModel):
    name: str
    description: str
    arguments: list[PromptArgument]


class Prompts(BaseModel):
    prompts: list[PromptSummary]


class Suggestions(BaseModel):
    suggestions: list[Suggestion]


class PartialArgument(Body):
    argument: Line
    value: str = ""
    arguments: dict[str, JsonValue] = Field({}, description="Those that have been given so far.")


class Completions(BaseModel):
    values: list[str]


class PromptValues(Body):
    arguments: dict[str, JsonValue] = Field({}, description="As their types, or as text.")
    content: str = Field("", description=_AS_TYPED)


class PromptSending(PromptValues, NewMessage):
    pass


class PromptMessage(BaseModel, from_attributes=True):
    role: Role
    text: str


class Rendered(BaseModel):
    messages: list[PromptMessage]
    content: str = Field(description="All the messages as one, for `/api/messages`.")
    attachments: list[Attached] = Field(description="Their images.")


@router.get("/prompts")
def list_prompts(env: Env) -> Prompts:
    """Those in `prompts/`, and one for each object."""
    return Prompts(prompts=[each.describe() for each in env.prompts.prompts.values()])


@router.get("/prompts/suggestions")
async def suggest_for_line(line: Line, env: Env) -> Suggestions:
    """How a slash command, typed this far, could go on."""
    return Suggestions(suggestions=await suggestions(env.prompts, line))


@router.post("/prompts/{name}/complete")
async def complete_argument(name: Line, typed: PartialArgument, env: Env) -> Completions:
    others = {key: as_text(value) for key, value in typed.arguments.items()}
    values = await env.prompts.get(name).completions(typed.argument, typed.value, others)
    return Completions(values=values)


@router.post("/prompts/{name}/render")
async def render_prompt(name: Line, given: PromptValues, env: Env) -> Rendered:
    prompt = env.prompts.get(name)
    messages = await prompt.render(**{**parse_line(prompt, given.content), **given.arguments})
    content, images = as_one_message(messages)
    return Rendered(
        messages=[*map(PromptMessage.model_validate, messages)],
        content=content,
        attachments=[
            Attached(name=each.name, media_type=each.media_type, data=b64encode(each.data).decode())
            for each in images
        ],
    )


@router.post("/prompts/{name}/send", responses=STILL_GOING)
async def send_prompt(name: Line, sending: PromptSending, env: Env, reply: RunReply) -> Run:
    """Render it, and send it as `/api/messages` does."""
    rendered = await render_prompt(name, sending, env)
    filled = {
        "content": rendered.content,
        "attachments": rendered.attachments + sending.attachments,
    }
    return await send_message(sending.model_copy(update=filled), env, reply)
