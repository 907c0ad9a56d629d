"""Porting the Ruby gem's primitives and services: a model drafts, and a person approves.

A primitive goes where all code by models goes, into the sandbox. The Ruby file is kept.
"""

import ast
import keyword
import re
from pathlib import Path

from prompt_objects.capabilities.sandbox import PYTHON_NOTES, check_source
from prompt_objects.core.capability import Edit
from prompt_objects.core.conversation import UserTurn
from prompt_objects.core.errors import Conflict, InvalidInput, NotFound, suggest
from prompt_objects.core.model import ModelRequest
from prompt_objects.environment.files import read_text, write_atomically
from prompt_objects.environment.formats.learned import main_function, parse_learned, parse_source
from prompt_objects.environment.layout import LEARNED, SERVICES, ruby_files
from prompt_objects.environment.versioning.history import GitHistory
from prompt_objects.features.editing.drafts import ask_for_code
from prompt_objects.runtime.host import Host

_FENCED = re.compile(r"^```(?:py\w*)?[ \t]*\n(.*)^```", re.DOTALL | re.MULTILINE)
_TASK = "Port the Ruby below to Python, with the same behaviour. Reply with one Python code block."
_PRIMITIVE = (
    "Define a function `{name}` with the same parameters, each with a type, and the description "
    "as its docstring. Use no decorator and no class. "
)
_SERVICE = (
    "Start with `from prompt_objects import Context, service`, and define `async def {name}(ctx: "
    "Context)` with the description as its docstring. Decorate it with "
    "`@service(interval=SECONDS)` to have it called for each tick, or `@service()` to have it "
    "called once and keep running. It may await ctx.send(object_name, text), "
    "ctx.env_data.put(key, value, short_description), "
    "ctx.env_data.get(key), ctx.env_data.list() and ctx.env_data.delete(key)."
)


class RubyPort:
    """One port. Its draft is kept in a file, so that what is approved is what was shown."""

    def __init__(self, host: Host, name: str) -> None:
        self._host, root = host, host.location.root
        files = ruby_files(root)
        if not (ruby := files.get(name := name.removesuffix(".rb"))):
            raise NotFound(
                f"There is no Ruby primitive or service {name!r}. {suggest(name, files)}"
            )
        if not name.isidentifier() or keyword.iskeyword(name):
            raise InvalidInput(f"{name!r} cannot name a Python function. Rename {ruby} first.")
        self.name, self._ruby = name, ruby
        self.is_service = ruby.parent.name == SERVICES
        self.path = f"{SERVICES if self.is_service else LEARNED}/{name}.py"
        self.draft_file: Path = host.location.state / "ports" / f"{name}.py"
        for done in filter(Path.exists, (root / self.path, ruby.with_suffix(".py"))):
            raise Conflict(f"{name} is ported already, in {done}. Delete that file to start again.")

    async def draft(self) -> str:
        host = self._host
        model = await host.models.get(None)
        rules = (_SERVICE if self.is_service else _PRIMITIVE).format(name=self.name)
        system = f"{_TASK} {rules}{'' if self.is_service else PYTHON_NOTES}"
        ruby, settings = UserTurn(host.scrub(read_text(self._ruby))), host.manifest.model_settings
        request = ModelRequest(system, [ruby], (), lambda _: b"", settings)
        return await ask_for_code(model, request, self._keep, "port", "Try a larger --model.")

    async def _keep(self, reply: str) -> str:
        source = (fenced[1] if (fenced := _FENCED.search(reply)) else reply).strip() + "\n"
        await self._check(source)
        write_atomically(self.draft_file, source.encode())
        return source

    async def approve(self) -> str:
        """Write the draft, as the person may have edited it. Returns the commit's hash."""
        if not self.draft_file.exists():
            raise NotFound(f"There is no draft of {self.name} yet. Run this without --approve.")
        await self._check(source := read_text(self.draft_file))
        history = GitHistory(self._host.location)
        with history.lock():
            commit = history.apply(
                [Edit(path=self.path, old=None, new=source)],
                summary=f"Port {self.name} to Python",
                reason="A model drafted it from the Ruby.",
            )
        self.draft_file.unlink()
        return commit

    async def _check(self, source: str) -> None:
        """A service would run with full rights, so it is only parsed and never run."""
        if not self.is_service:
            parse_learned(self.path, source)
            return await check_source(self.name, source)
        decorators = main_function(parse_source(source), self.name).decorator_list
        if "prompt_objects" not in source or not any(
            "service" in ast.unparse(d) for d in decorators
        ):
            raise InvalidInput(f"Import `service` from prompt_objects, and decorate {self.name}.")
        return None
