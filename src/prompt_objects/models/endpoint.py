"""Where a model is served, and what a failure there means. No message made here holds the key."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import lru_cache
from urllib.parse import urlsplit

from prompt_objects.core.errors import InvalidInput, suggest
from prompt_objects.core.model import ModelError
from prompt_objects.core.text import one_line, storable
from prompt_objects.models.catalog import PROVIDERS

SETUP = "run `prompt_objects setup`"
CONNECT_SECONDS = 15
# A model on this machine is not behind the user's proxy.
THIS_MACHINE = ("localhost", "127.0.0.1", "::1")

# Providers give these three as a plain 400 or 429, so only their wording tells them apart.
_BAD_KEY = re.compile("API_KEY_INVALID|API key (not valid|expired)")
_NO_CREDIT = re.compile("insufficient_quota|credit balance is too low")
_TOO_LONG = re.compile(
    r"context[ _](length|window|size|limit)|prompt (is )?too long|input token count.*exceeds", re.I
)
_LOGIN = re.compile(r"://[^/\s]+@")  # an error may quote the address of a proxy
_NO_MODEL = re.compile("model_not_found|not a valid model ID")


@dataclass(frozen=True)
class Endpoint:
    provider: str
    model: str
    url: str
    key: str = field(repr=False)

    @classmethod
    def of(cls, provider: str, model: str, variables: Mapping[str, str]) -> "Endpoint":
        known = PROVIDERS[provider]
        key = known.key(variables)
        needed = known.url_variable if provider == "compatible" else known.key_variable
        if needed and not variables.get(needed, "").strip():
            raise ModelError("auth", f"{provider}:{model} needs {needed}. Set it, or {SETUP}.")
        if not (key.isascii() and key.isprintable()):
            raise ModelError(
                "auth", f"{known.key_variable} holds characters that no key has. Paste it again."
            )
        return cls(provider, model, base_url(provider, variables), key)

    @property
    def id(self) -> str:
        return f"{self.provider}:{self.model}" if self.model else self.provider

    def refusal(self, status: int, body: object, retry_after: str | None = None) -> ModelError:
        """Classify an error that the server sent."""
        known, raw, said = PROVIDERS[self.provider], str(body), self.quote(body)
        if status == 402 or _NO_CREDIT.search(raw):
            return ModelError(
                "auth", f"The {self.provider} account has no credit {said}. Add some, or {SETUP}."
            )
        if status in (401, 403) or _BAD_KEY.search(raw):
            variable = known.key_variable or known.url_variable
            return ModelError(
                "auth", f"{self.provider} refused access {said}. Check {variable}, or {SETUP}."
            )
        if status == 429:
            message = f"{self.id} is rate limited {said}. Try again later."
            return ModelError("rate_limit", message, _seconds(retry_after, raw))
        if status == 413 or _TOO_LONG.search(raw):
            return ModelError(
                "overflow", f"The request is too long for {self.id} {said}. Start a new thread."
            )
        if status == 404 or _NO_MODEL.search(raw):
            message = f"{self.provider} has no model {self.model!r} {said}. {self._other_model()}"
            return ModelError("unknown_model", message)
        if status in (408, 409) or status >= 500:
            message = f"{self.id} failed with HTTP {status} {said}. Try again later."
            return ModelError("unavailable", message, _seconds(retry_after, raw))
        return self.rejection(body)

    def rejection(self, reason: object) -> ModelError:
        return ModelError(
            "rejected",
            f"{self.id} refused the request {self.quote(reason)}. Change it, or use another model.",
        )

    def outage(self, reason: object) -> ModelError:
        host = urlsplit(self.url).netloc.rpartition("@")[2]
        fix = (
            "Start it with `ollama serve`" if self.provider == "ollama" else "Check the connection"
        )
        return ModelError(
            "unavailable",
            f"No complete reply from {self.id} at {host} {self.quote(reason)}. "
            f"{fix}, or set {PROVIDERS[self.provider].url_variable}.",
        )

    def quote(self, body: object) -> str:
        """The human part of an error body, in brackets."""
        if isinstance(body, str):
            with suppress(ValueError):
                body = json.loads(body)
        while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
            # OpenRouter's own message says only that the provider behind it failed.
            metadata = body.get("metadata")
            body = metadata.get("raw", inner) if isinstance(metadata, dict) else inner
        text = str(body or "") or (type(body).__name__ if body else "no reason given")
        text = _LOGIN.sub("://", text)
        hidden = text.replace(self.key, "[key]") if self.key else text
        return f"({one_line(storable(hidden), 300).rstrip('.')})"

    def _other_model(self) -> str:
        known = PROVIDERS[self.provider]
        if self.provider == "ollama":
            return f"Get it with `ollama pull {self.model}`."
        if len(known.models) == 1 or self.model in known.models:
            return f"Check the model's id and {known.url_variable}."
        return suggest(self.model, known.models)


def base_url(provider: str, variables: Mapping[str, str]) -> str:
    """The provider's address. A bare host means HTTP, and for Ollama its usual port."""
    written = PROVIDERS[provider].url(variables)
    return written and _address(provider, written)


@lru_cache(maxsize=16)
def _address(provider: str, written: str) -> str:
    with suppress(ValueError):
        url = urlsplit(written if "://" in written else f"http://{written}")
        if url.port is None and provider == "ollama" and "://" not in written:
            url = url._replace(netloc=f"{url.netloc}:11434")
        if url.netloc.startswith(":"):
            url = url._replace(netloc=f"127.0.0.1{url.netloc}")
        if url.scheme in ("http", "https") and url.hostname and " " not in written:
            # Servers print the whole route when they start, and people paste it.
            return url.geturl().rstrip("/").removesuffix("/chat/completions")
    raise InvalidInput(
        f"{PROVIDERS[provider].url_variable} is not an address. Write it as http://host:port."
    )


def _seconds(retry_after: str | None, body: str) -> float | None:
    """A Retry-After header in either form, or the delay that Gemini puts in the body."""
    if retry_after is None:
        delay = re.search(r"retryDelay\W+(\d+(\.\d+)?)s", body)
        return float(delay[1]) if delay else None
    if re.fullmatch(r"\d{1,9}(\.\d+)?", retry_after):
        return float(retry_after)
    with suppress(ValueError):
        return max(parsedate_to_datetime(retry_after).timestamp() - time.time(), 0)
    return None
