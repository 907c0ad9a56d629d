"""What a failure at a model's server means. No message made here holds the key."""

import json
import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit

from prompt_objects.core.errors import suggest
from prompt_objects.core.model import Failure, ModelError
from prompt_objects.core.providers import PROVIDERS
from prompt_objects.core.text import one_line, storable
from prompt_objects.models.endpoint import SETUP, Endpoint

# Providers give these as a plain 400 or 429, so only their codes or wording tell them apart.
_BAD_KEY = re.compile("API_KEY_INVALID|API key (not valid|expired)|invalid_api_key")
_DAILY_QUOTA = re.compile(r"quotaId\W+[\w-]*PerDay")
_SPEND_CAP = re.compile(
    r"(spend|usage|hard)_limit_(reached|exceeded)|reached your specified .*usage limits", re.I
)
_NO_CREDIT = re.compile(
    "insufficient_quota|credit_balance_exhausted|credit balance is too low"
    "|exceeded_current_quota_error"
)
_TOO_LONG = re.compile(
    r"context[ _](length|window|size|limit)|(prompt|input) (is )?too long"
    r"|input token count.*exceeds|reduce the length of the messages|input tokens exceed"
    r"|maximum input length|current length is \d+ while limit is|`max_new_tokens` must be",
    re.I,
)
_STALE_REASONING = re.compile(
    r"invalid_encrypted_content|encrypted content .*could not be verified"
    r"|bound to a different conversation|invalid `signature` in `thinking`"
    r"|corrupted thought signature|thought signature is not valid",
    re.I,
)
_NO_MODEL = re.compile(
    "model_not_found|model_decommissioned|not a valid model ID|DeploymentNotFound|invalid_model"
    "|model identifier is invalid"
)
# The codes of an error inside a stream, which has no status, for which the request is to blame.
_BAD_REQUEST = re.compile(r"\binvalid_|_policy|image_|BadRequest|data_residency")
_LOGIN = re.compile(r"://[^/\s]+@")  # an error may quote the address of a proxy


def refusal(
    server: Endpoint, status: int, body: object, retry_after: str | None = None
) -> ModelError:
    """Classify an error that the server sent."""
    raw = str(body)
    code, message = _meaning(server, status, raw, quote(server, body))
    wait = _seconds(retry_after, raw) if code in ("rate_limit", "unavailable") else None
    return ModelError(code, message, wait, detail=raw)


def stream_error(server: Endpoint, body: object) -> ModelError:
    """An error that came after the status 200. Some servers put a status in its `code`."""
    raw = str(body)
    if status := re.search(r"""["']code["']: ?["']?([45]\d\d)\b""", raw):
        return refusal(server, int(status[1]), body)
    if "rate_limit" in raw or "too_many_requests" in raw:
        return refusal(server, 429, body)
    return refusal(server, 400 if _BAD_REQUEST.search(raw) else 500, body)


def rejection(server: Endpoint, reason: object) -> ModelError:
    return ModelError("rejected", _rejected(server, quote(server, reason)), detail=str(reason))


def filtered(server: Endpoint, reason: object) -> ModelError:
    said = quote(server, f"its content filter stopped the reply: {reason}")
    return ModelError("rejected", _rejected(server, said))


def no_credentials(server: Endpoint, reason: object) -> ModelError:
    variables = " or ".join(
        filter(None, [server.known.key_variable, *server.known.credentials[:1]])
    )
    return ModelError(
        "auth",
        f"{server.id} found no usable credentials {quote(server, reason)}. "
        f"Log in with the provider's own tool, or set {variables or 'its key'}.",
    )


def outage(server: Endpoint, reason: object) -> ModelError:
    fix = "Start it with `ollama serve`" if server.provider == "ollama" else "Check the connection"
    return ModelError(
        "unavailable",
        f"No complete reply from {_place(server)} {quote(server, reason)}. "
        f"{fix}, or set {server.address_setting}.",
    )


def unreadable(server: Endpoint, reason: object) -> ModelError:
    """The server answered, so the connection is not at fault."""
    return ModelError(
        "unavailable",
        f"The reply from {_place(server)} could not be read {quote(server, reason)}. Check that "
        f"{server.address_setting} names the right server. If it does, report this.",
    )


def broke_off(server: Endpoint, reason: object) -> ModelError:
    return ModelError(
        "unavailable",
        f"{server.id} ended its reply with an error {quote(server, reason)}. "
        "Try again, or use another model.",
    )


def quote(server: Endpoint, body: object) -> str:
    """The human part of an error body, in brackets."""
    if isinstance(body, str):
        with suppress(ValueError, RecursionError):
            body = json.loads(body)
    if isinstance(body, list) and len(body) == 1:  # as Google's Chat Completions route sends it
        [body] = body
    while isinstance(body, dict) and (inner := _inner(body)):
        # OpenRouter's own message says only that the provider behind it failed.
        metadata = body.get("metadata")
        body = metadata.get("raw", inner) if isinstance(metadata, dict) else inner
    text = str(body or "") or (type(body).__name__ if body else "no reason given")
    text = _LOGIN.sub("://", text)
    hidden = text.replace(server.key, "[key]") if server.key else text
    return f"({one_line(storable(hidden), 300).rstrip('.')})"


def _inner(body: dict[str, object]) -> object:
    return next(filter(None, map(body.get, ("error", "message", "Error", "Message"))), None)


def _meaning(server: Endpoint, status: int, raw: str, said: str) -> tuple[Failure, str]:
    account = f"The {server.provider} account"
    if _DAILY_QUOTA.search(raw):
        wait = "Wait for midnight Pacific time, raise the quota, or use another model."
        return "auth", f"{account} has used up its daily quota {said}. {wait}"
    if _SPEND_CAP.search(raw):
        fix = "Raise the limit in the provider's console, or use another model."
        return "auth", f"{account} has reached its spending limit {said}. {fix}"
    if status == 402 or _NO_CREDIT.search(raw):
        return "auth", f"{account} has no credit {said}. Add some, or {SETUP}."
    if status in (401, 403) or _BAD_KEY.search(raw):
        variable = server.known.key_variable or server.known.url_variable or "its key"
        setup = f", or {SETUP}" * (server.provider in PROVIDERS)
        return "auth", f"{server.provider} refused access {said}. Check {variable}{setup}."
    if status == 429:
        return "rate_limit", f"{server.id} is rate limited {said}. Try again later."
    if _STALE_REASONING.search(raw):
        return "stale_reasoning", f"{server.id} refused its own earlier reasoning {said}."
    if status == 413 or _TOO_LONG.search(raw):
        return "overflow", f"The request is too long for {server.id} {said}. Start a new thread."
    if status in (404, 405) and server.lacks_v1 and "model" not in said.lower():
        fix = f"Most servers' addresses end in /v1. Check {server.address_setting}."
        return "unknown_model", f"{_place(server)} has no chat route there {said}. {fix}"
    if status == 404 or _NO_MODEL.search(raw):
        lacks = f"{server.provider} has no model {server.model!r} {said}."
        return "unknown_model", f"{lacks} {_other_model(server)}"
    if 300 <= status < 400:
        fix = f"Set {server.address_setting} to the address that it leads to."
        return "rejected", f"{_place(server)} answered with a redirect (HTTP {status}). {fix}"
    if status in (408, 409) or status >= 500:
        return "unavailable", f"{server.id} failed with HTTP {status} {said}. Try again later."
    return "rejected", _rejected(server, said)


def _rejected(server: Endpoint, said: str) -> str:
    return f"{server.id} refused the request {said}. Change it, or use another model."


def _place(server: Endpoint) -> str:
    host = urlsplit(server.url).netloc.rpartition("@")[2]
    return f"{server.id} at {host}" if host else server.id


def _other_model(server: Endpoint) -> str:
    if server.provider == "ollama":
        return f"Get it with `ollama pull {server.model}`."
    if len(server.known.models) <= 1 or server.model in server.known.models:
        return f"Check the model's id and {server.address_setting}."
    return suggest(server.model, server.known.models)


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
