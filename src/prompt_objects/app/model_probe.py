"""`doctor --full`: one real thread that meets what differs between providers.

It runs the ordinary loop in an environment that is thrown away, so what passes here works in a run.
"""

import io
import json
import platform
import secrets
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from importlib.metadata import version
from pathlib import Path
from typing import Literal, TypeVar

from prompt_objects.app.app import App
from prompt_objects.core import events as ev
from prompt_objects.core.capability import Attachment
from prompt_objects.core.conversation import Call, Reasoning
from prompt_objects.core.definitions import Manifest
from prompt_objects.core.errors import PromptObjectsError
from prompt_objects.core.output import Schema
from prompt_objects.core.primitive import primitive
from prompt_objects.core.providers import PROVIDERS
from prompt_objects.core.text import counted, one_line
from prompt_objects.core.version import __version__
from prompt_objects.core.views import Run
from prompt_objects.environment.layout import MANIFEST, OBJECTS
from prompt_objects.runtime.follow import Delta

Status = Literal["ok", "absent", "warning", "error"]
Verdict = tuple[Status, str]
E = TypeVar("E", bound=ev.Event)

_NAME = "probe"
_OBJECT = """---
capabilities: [look_up]
universals: [modify_prompt]
---
You help to test a connection. Do exactly what each message asks, and answer briefly.
"""
# Providers cache no prompt that is shorter than their minimum, which is at most 4,096 tokens.
_PADDING = "\nThe lines below only make this prompt long enough to be cached.\n" + "".join(
    f"Line {number} is here to take up room, and means nothing.\n" for number in range(1, 381)
)
# Limits for each message, which bound what an expensive or confused model can spend.
_LIMITS = {"model_calls": 8, "cost_usd": 0.25, "deadline": 600}
_SMALL_CONTEXT = 1000
_SUM = {"type": "object", "properties": {"sum": {"type": "integer"}}, "required": ["sum"]}


def versions() -> str:
    libraries = ("pydantic-ai-slim", "anthropic", "openai", "google-genai", "genai-prices")
    listed = ", ".join(f"{name} {version(name)}" for name in libraries)
    python = f"Python {platform.python_version()} on {sys.platform}"
    return f"prompt-objects {__version__}, {listed}, {python}"


async def probe(model: str, manifest: Manifest) -> AsyncIterator[tuple[str, Verdict]]:
    """`manifest` has the providers and settings to use. Fallbacks would hide a fault."""
    with tempfile.TemporaryDirectory() as folder:
        thread = _Probe(Path(folder), model, manifest)
        async with thread.env:
            for name, check in thread.checks.items():
                try:
                    yield name, await check()
                except PromptObjectsError as error:
                    yield name, ("error", str(error))


class _Probe:
    def __init__(self, root: Path, model: str, manifest: Manifest) -> None:
        self._root, self._model = root, model
        self._settings = manifest.model_dump(
            include={"providers", "plugins", "model_settings"}, exclude_defaults=True
        )
        self._word, self._codes = f"heron{secrets.randbelow(900) + 100}", dict[str, str]()
        self._runs: list[Run] = []
        self._replies: list[ev.ModelReplied] = []
        self._events: list[ev.Event] = []
        self._deltas = 0
        self._limit()
        (root / OBJECTS).mkdir()
        known = PROVIDERS.get(model.partition(":")[0])
        is_hosted = bool(known and known.client == "hosted")
        (root / OBJECTS / f"{_NAME}.md").write_text(_OBJECT + _PADDING * is_hosted)

        def look_up(key: str) -> str:
            """Give the code that is stored under a key."""
            return self._codes.setdefault(key, str(secrets.randbelow(9000) + 1000))

        tools = [primitive(repeatable=True)(look_up)]
        self.env = App(root, model=model, workdir=root, primitives=tools, temporary=True)
        self.checks: dict[str, Callable[[], Awaitable[Verdict]]] = {
            "stream": self._stream,
            "calls": self._parallel_calls,
            "image": self._image,
            "self-edit": self._self_edit,
            "schema": self._schema,
            "summary": self._summary,
            "cache": self._cache,
            "cost": self._cost,
        }

    def _limit(self, **more: int) -> None:
        (self._root / MANIFEST).write_text(json.dumps(self._settings | {"limits": _LIMITS | more}))

    async def _say(self, text: str, *images: Attachment, schema: Schema | None = None) -> str:
        env, cursor = self.env, self.env.read.log.cursor()
        # In a thread of its own, a schema goes to the provider to enforce, which is what we test.
        source = "doctor:schema" if schema else "doctor"
        run = await env.submit(_NAME, text, source=source, attachments=images, output_schema=schema)
        self._deltas = 0
        async for item in env.events(run.run_id):
            self._deltas += isinstance(item, Delta)
            if isinstance(item, Run) and item.requests:  # nobody is here to answer
                await env.cancel(run.run_id)
        self._runs.append(run := env.run(run.run_id))
        entries = env.read.log.thread(run.thread_id)
        self._events = [each.event for each in entries if each.cursor > cursor]
        self._replies += self._saw(ev.ModelReplied)
        if run.status != "completed":
            cause = run.error.message if run.error else "The model asked for an approval."
            raise PromptObjectsError(cause)
        return run.response or ""

    def _saw(self, kind: type[E]) -> list[E]:
        """The events of this kind in the latest run."""
        return [each for each in self._events if isinstance(each, kind)]

    async def _stream(self) -> Verdict:
        await self._say(f"Remember the password {self._word}. Now count from 1 to 40 in digits.")
        if self._deltas > 1:
            return "ok", f"The reply came in {self._deltas} pieces."
        return "warning", "The reply came all at once. It was very quick, or a proxy holds it back."

    async def _parallel_calls(self) -> Verdict:
        answer = await self._say(
            "Call look_up for the key north and for the key south, both at once. Then tell me "
            "the two codes."
        )
        most = max(sum(isinstance(p, Call) for p in r.parts) for r in self._saw(ev.ModelReplied))
        if not self._codes:
            return "error", f"The model called no tool. {_said(answer)}"
        if any(code not in answer for code in self._codes.values()):
            return "error", f"The model did not use its calls' results. {_said(answer)}"
        if most < 2:
            return "warning", "Calls work, but the model made them one at a time."
        return "ok", f"{most} calls in one reply, and their results were used."

    async def _image(self) -> Verdict:
        from PIL import Image

        Image.new("RGB", (96, 96), "#00a000").save(png := io.BytesIO(), "PNG")
        picture = Attachment("square.png", "image/png", png.getvalue())
        answer = await self._say("What colour is the attached image? One word.", picture)
        if "green" in answer.lower():
            return "ok", "The model named the image's colour."
        return "warning", f"The model does not see images, or not this green one. {_said(answer)}"

    async def _self_edit(self) -> Verdict:
        answer = await self._say(
            "Work out 17 times 23. Then call modify_prompt to append the line "
            '"My number is N." to your own prompt, with the product for N. Then say done.'
        )
        if not self._saw(ev.ChangeIntended):
            return (
                "warning",
                f"The model did not edit its prompt, so this is untested. {_said(answer)}",
            )
        has_reasoned = any(isinstance(p, Reasoning) for each in self._replies for p in each.parts)
        reasoning = "with" if has_reasoned else "though it held no"
        return "ok", f"The thread went on after the prompt changed, {reasoning} earlier reasoning."

    async def _schema(self) -> Verdict:
        await self._say("What is 20 plus 22?", schema=_SUM)
        if corrections := len(self._saw(ev.AnswerRejected)):
            return "warning", f"The answer fitted after {counted(corrections, 'correction')}."
        return "ok", "The first answer fitted its schema."

    async def _summary(self) -> Verdict:
        self._limit(context_tokens=_SMALL_CONTEXT)
        answer = await self._say("What was the password that I asked you to remember?")
        if not self._saw(ev.Compacted):
            return "warning", "The thread was too short for a summary, so this is untested."
        if self._word not in answer.lower():
            return "warning", f"The thread went on, but its summary lost a fact. {_said(answer)}"
        return "ok", "The thread went on from a summary, which kept a fact."

    async def _cache(self) -> Verdict:
        read = sum(each.tokens.input for each in self._replies)
        if cached := sum(each.tokens.cache_read for each in self._replies):
            return "ok", f"{cached:,} of {read:,} input tokens came from the cache."
        return "warning", "No cache hit was reported, so each step may pay for the whole thread."

    async def _cost(self) -> Verdict:
        usages = [run.usage for run in self._runs]
        calls, tokens = sum(u.calls for u in usages), sum(u.total_tokens for u in usages)
        used = f"{counted(calls, 'call')} and {tokens:,} tokens"
        if all(each.cost_usd is not None for each in usages):
            return "ok", f"{used} cost ${sum(each.cost_usd or 0 for each in usages):.4f}."
        warning = self.env.models.pool.price_warning(self._model)
        return ("warning", f"{used}. {warning}") if warning else ("ok", f"{used}, with no price.")


def _said(answer: str) -> str:
    return f"It said: {one_line(answer, 120)!r}"
