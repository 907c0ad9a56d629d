"""Choosing a model, for the command line and the web alike. Only what has answered is saved."""

import asyncio
import importlib
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import aclosing, nullcontext, suppress
from functools import partial
from typing import Literal

from pydantic import BaseModel, Field

from prompt_objects.app import addresses
from prompt_objects.core.errors import Conflict, InvalidInput, NoModel, PromptObjectsError
from prompt_objects.core.model import ModelError
from prompt_objects.core.providers import MODEL_VARIABLE, PROVIDERS, Provider, parse_model
from prompt_objects.environment.home import Home
from prompt_objects.models import local
from prompt_objects.models.pool import ModelPool
from prompt_objects.runtime.host import Host
from prompt_objects.runtime.model_choice import ModelChooser
from prompt_objects.runtime.process.blocking import in_own_thread

LOCAL_CAVEAT = """\
A small model can chat, and can read a file or call one tool when you ask plainly.
It makes mistakes and may invent things. It cannot code, plan or build objects, and on a
CPU an answer can take a minute. For real work, run `prompt_objects setup` again with a key."""
_PROGRESS_SECONDS = 0.25
# How long a tested model may send nothing. Ollama loads it first, and gives up if we leave.
_SILENCE_SECONDS, _OLLAMA_SILENCE_SECONDS = 20, 90


class LocalChoice(BaseModel):
    """`download_bytes` is 0 if it is here already, and None if it has a `problem`."""

    id: str
    download_bytes: int | None = None
    problem: str | None = None


class LocalModels(BaseModel):
    installed: bool = Field(description="Whether the engine is. Without it, no size is known.")
    installable: bool = Field(description="Whether setting up a model would install it.")
    caveat: str
    models: list[LocalChoice]


class ProviderOffer(BaseModel):
    name: str
    models: list[str] = Field(description="Any other id is accepted too.")
    missing: str | None = Field(None, description="The variable that has to be set first.")
    problem: str | None = Field(None, description="Why it cannot be used now.")
    base_url: str = Field("", description="The address that is set, less any login or query.")
    has_key: bool = False
    key_variable: str | None = None
    url_variable: str | None = None


class SetupProgress(BaseModel, frozen=True):
    stage: Literal["idle", "installing", "downloading", "testing", "done", "failed"] = "idle"
    attempt: int = Field(0, description="Counts those that this server has started.")
    model: str | None = None
    done_bytes: int = 0
    total_bytes: int = 0
    error: str | None = None
    notes: list[str] = []
    in_use: str | None = Field(None, description="Once done: `model`, unless another wins over it.")


def installer() -> str | None:
    """The script that installs extras. Only a checkout has one, for its own virtualenv."""
    return os.environ.get("PROMPT_OBJECTS_INSTALLER")


def is_installed(provider: str) -> bool:
    return local.is_installed() if provider == "local" else PROVIDERS[provider].is_installed


def install_extra(provider: str, on_start: Callable[[str], object]) -> None:
    """What a provider needs beyond the base package, if it is missing. Blocking."""
    if is_installed(provider):
        return
    what = "engine for local models" if provider == "local" else f"SDK for {provider}"
    if not (program := installer()):
        pip = [sys.executable, "-m", "pip", "install", f"prompt-objects[{provider}]"]
        raise NoModel(f"The {what} is not installed. Run: {shlex.join(pip)}")
    on_start(what)
    subprocess.run([program, provider], stdin=subprocess.DEVNULL, stdout=sys.__stderr__)
    importlib.invalidate_caches()
    if not is_installed(provider):
        raise NoModel(
            f"The {what} could not be installed. Check your connection and run "
            f"`{shlex.quote(program)} {provider}`, or choose another provider."
        )


async def offered_models(models: ModelPool, provider: str) -> list[str]:
    """A hosted provider that does not list its models is taken to have those of the catalog.

    A key may be good for chat and not for the list, so only a test call can refuse it.
    """
    known = models.known()[provider]
    if known.client in ("chat", "ollama"):
        return await models.served(provider)
    with suppress(PromptObjectsError):
        if listed := await models.served(provider):
            return listed
    return list(known.models)


async def provider_offer(models: ModelChooser, name: str, provider: Provider) -> ProviderOffer:
    is_own_server = provider.client in ("ollama", "chat")
    offer = ProviderOffer(name=name, models=[] if is_own_server else list(provider.models))
    variables = models.home.variables()
    offer.key_variable, offer.url_variable = provider.key_variable, provider.url_variable
    offer.has_key = bool(provider.key(variables))
    offer.base_url = addresses.shown_address(name, variables) if name in PROVIDERS else ""
    if needed := provider.missing(variables):
        setup = ", or run `prompt_objects setup`" * (name in PROVIDERS)
        offer.missing, offer.problem = needed, f"Set {needed}{setup}."
    elif name in PROVIDERS and not is_installed(name):
        offer.problem = f"Install Prompt Objects with the extra `{name}`."
    elif provider.options and not any(map(variables.get, (*provider.secrets, *provider.options))):
        offer.problem = f"Set {provider.key_variable}, or {provider.options[0]} and log in."
    else:
        try:
            offer.models = await offered_models(models.pool, name)
        except PromptObjectsError as error:
            offer.problem = str(error)
    return offer


async def local_models() -> LocalModels:
    """The largest first. Asks Hugging Face for the sizes of those that are not here."""
    choices = [LocalChoice(id=repo) for repo in PROVIDERS["local"].models]
    if has_engine := local.is_installed():
        from prompt_objects.models.local.weights import download_size

        for choice in choices:
            try:
                choice.download_bytes = await in_own_thread(partial(download_size, choice.id))
            except PromptObjectsError as error:
                choice.problem = str(error)
    caveat, installable = " ".join(LOCAL_CAVEAT.split()), bool(installer())
    return LocalModels(installed=has_engine, installable=installable, caveat=caveat, models=choices)


async def verify_and_save(
    home: Home,
    models: ModelPool,
    spec: str,
    entered: Mapping[str, str],
    on_test: Callable[[str], object],
) -> str:
    """Test a model, save it and return its id. Reusing `models` loads a local one only once."""
    provider, model = parse_model(spec)
    entered = await addresses.settled(provider, home, entered)
    silence = _OLLAMA_SILENCE_SECONDS if provider == "ollama" else _SILENCE_SECONDS
    fresh = ModelPool(lambda: {**home.variables(), **entered}, silence)
    async with nullcontext(models) if provider == "local" else aclosing(fresh) as trying:
        if spec.strip().lower() == provider:
            model = next(iter(await offered_models(trying, provider)), model)
        spec, started = f"{provider}:{model}", time.monotonic()
        on_test(spec)
        try:
            await trying.test(spec)
        except ModelError as error:
            is_late = time.monotonic() - started >= silence
            if not (trying is fresh and is_late and error.code == "unavailable"):
                raise
            raise ModelError(
                "unavailable",
                f"{spec} sent nothing for {silence} seconds. If its server is still loading the "
                f"model, try again in a moment. Else check {PROVIDERS[provider].url_variable}.",
            ) from None
    addresses.save(provider, home, entered)
    home.save_model(spec)
    return spec


def entered_variables(spec: str, key: str, base_url: str) -> dict[str, str]:
    """A key and an address, by the variables under which the model's provider saves them."""
    provider = PROVIDERS[name := parse_model(spec)[0]]
    given = {"key": (provider.key_variable, key), "base_url": (provider.url_variable, base_url)}
    for what, (variable, value) in given.items():
        if value.strip() and not variable:
            raise InvalidInput(f"{name} takes no `{what}`. Leave it out.")
    return {each: value.strip() for each, value in given.values() if each and value.strip()}


def shadowed(spec: str, entered: Mapping[str, str]) -> list[str]:
    """The variables of this process that win over what was saved."""
    saved = {**entered, MODEL_VARIABLE: spec}
    return [n for n, value in saved.items() if os.environ.get(n, "").strip() not in ("", value)]


class SetupJob:
    """Setting up in the background, for a client that comes back to look."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._task: asyncio.Task[None] | None = None
        self._is_saved = False
        self.progress = SetupProgress()

    def start(
        self, spec: str, key: str, base_url: str, pick: Callable[[str], None]
    ) -> SetupProgress:
        """`pick` saves a model in the manifest, where an earlier choice would win."""
        if self._task and not self._task.done():
            raise Conflict(f"{self.progress.model} is being set up. Wait, or cancel that.")
        name, entered = parse_model(spec)[0], entered_variables(spec, key, base_url)
        addresses.refuse_shadowed_address(name, self._host.models.home, entered)
        stage: Literal["downloading", "testing"] = "downloading" if name == "local" else "testing"
        self.progress = SetupProgress(stage=stage, model=spec, attempt=self.progress.attempt + 1)
        self._is_saved = False
        self._task = asyncio.create_task(self._run(spec, entered, key.strip(), pick))
        self._host.tasks.start(self._task)
        return self.progress

    async def cancel(self) -> SetupProgress:
        """A model that has answered is saved already, so then this only waits for the end."""
        if task := self._task:
            if not self._is_saved and task.cancel():
                goes_on = ["The download goes on in the background, and nothing will be saved."]
                self._update(stage="idle", notes=goes_on * (self.progress.stage != "testing"))
            await asyncio.wait([task])
        return self.progress

    def _update(self, **changes: object) -> None:
        self.progress = self.progress.model_copy(update=changes)

    async def _run(
        self, spec: str, entered: Mapping[str, str], key: str, pick: Callable[[str], None]
    ) -> None:
        host, (provider, model) = self._host, parse_model(spec)
        try:
            await in_own_thread(
                lambda: install_extra(provider, lambda _: self._update(stage="installing"))
            )
            if provider == "local":
                await self._download(model)
            spec = await verify_and_save(
                host.models.home,
                host.models.pool,
                spec,
                entered,
                lambda s: self._update(stage="testing", model=s),
            )
            self._is_saved = True
            notes, in_use = await asyncio.to_thread(self._put_to_use, spec, entered, pick)
        except Exception as error:
            # A provider's refusal may quote the key, which is not yet known as a secret.
            text = str(error).replace(key, "[the key]") if key else str(error)
            self._update(stage="failed", error=host.scrub(text))
            if not isinstance(error, PromptObjectsError):
                raise
        else:
            self._update(stage="done", notes=notes, in_use=in_use)

    def _put_to_use(
        self, spec: str, entered: Mapping[str, str], pick: Callable[[str], None]
    ) -> tuple[list[str], str | None]:
        """What the person should know, and the model that this environment now uses."""
        host, models, shadows = self._host, self._host.models, shadowed(spec, entered)
        wins = "where the server was started, and wins over what is saved."
        notes = [f"{name} is set {wins}" for name in shadows]
        if models.override not in (None, spec) and MODEL_VARIABLE not in shadows:
            notes.append(f"`--model` was given {wins}")
        if (earlier := host.registry(0).definitions.manifest.model) not in (None, spec):
            try:
                pick(spec)
                notes.append(f"It replaces {earlier} in manifest.yml.")
            except PromptObjectsError as error:
                notes.append(f"manifest.yml names {earlier}, and could not be changed. {error}")
        if unpriced := models.pool.price_warning(spec):
            notes.append(unpriced)
        return notes, models.named(None)

    async def _download(self, repo: str) -> None:
        from prompt_objects.models.local.weights import bytes_fetched, download, download_size

        total = await in_own_thread(partial(download_size, repo))
        self._update(stage="downloading", total_bytes=total)
        earlier = bytes_fetched(repo) if total else 0
        downloading = in_own_thread(partial(download, repo))
        while total and not downloading.done():
            done = max(bytes_fetched(repo) - earlier, self.progress.done_bytes)
            self._update(done_bytes=min(done, total))
            await asyncio.wait([downloading], timeout=_PROGRESS_SECONDS)
        await downloading
        self._update(done_bytes=total)
