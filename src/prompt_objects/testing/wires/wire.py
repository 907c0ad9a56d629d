"""What the wire formats share. The defaults are OpenAI's, which most servers imitate."""

import base64
import hashlib
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from email.message import Message as Headers
from typing import Any

from prompt_objects.testing.replies import Failure, Reply
from prompt_objects.testing.seen import Refused, Seen

Json = dict[str, Any]


class Wire(ABC):
    provider: str
    url_variable: str
    key_variable: str | None
    route: re.Pattern[str]
    base_path = ""
    key_header = "api-key"
    content_type = "text/event-stream"
    tool_name = re.compile("[a-zA-Z0-9_-]{1,64}")
    call_id = re.compile(".{1,40}")
    id_prefix = "call_"
    signs = True
    most_tools: int | None = 128
    models_route: str | None = None
    stale_reasoning = "The encrypted content gAAA could not be verified."
    wrong_key = "Incorrect API key provided."
    too_long = (
        "This model's maximum context length is {window} tokens. "
        "However, your messages resulted in {tokens} tokens."
    )

    @abstractmethod
    def read(self, path: str, body: Json) -> Seen:
        """Normalise a request, or raise `Refused` for what breaks this format's own rules."""

    @abstractmethod
    def stream(self, seen: Seen, reply: Reply) -> Iterator[str | bytes]: ...

    def check(self, seen: Seen) -> None:
        """Raise `Refused` for what breaks a limit of this provider."""
        if self.most_tools and len(seen.schemas) > self.most_tools:
            raise Refused(f"Invalid 'tools': array too long. The maximum is {self.most_tools}.")

    def listing(self, models: list[str]) -> Json:
        return {"object": "list", "data": [{"id": each, "object": "model"} for each in models]}

    def stream_error(self, failure: Failure) -> str:
        return sse(self.error(failure)[1])

    def error(self, failure: Failure) -> tuple[int, Json]:
        codes = {401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded"}
        kind = "requests" if failure.status == 429 else "invalid_request_error"
        error = {
            "message": failure.message,
            "type": "server_error" if failure.status >= 500 else kind,
            "param": None,
            "code": "context_length_exceeded" if failure.overflow else codes.get(failure.status),
        }
        return failure.status, {"error": error | ({"code": failure.code} if failure.code else {})}

    def accepts(self, headers: Headers, key: str) -> bool:
        return headers.get("authorization") == f"Bearer {key}" or headers[self.key_header] == key

    def window(self, seen: Seen, of_model: int | None) -> int | None:
        return of_model

    def sign(self, text: str) -> str:
        """Made from the text alone, so that a history stays valid for a restarted server."""
        digest = hashlib.sha256(f"{self.provider}:{text}".encode(errors="replace")).digest()
        return base64.b64encode(digest).decode()

    def verify(self, signature: str | None, text: str) -> bool:
        if not signature or decode(signature) != decode(self.sign(text)):
            raise Refused(f"A signature is missing or was altered: {signature!r}.")
        return True


def sse(data: Json) -> str:
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"


def decode(data: str) -> bytes:
    """The bytes of a data URL, or of base64 in either alphabet."""
    return base64.b64decode(data.rpartition(",")[2].replace("-", "+").replace("_", "/"))


def blocks(content: str | list[Json] | None) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def text_of(content: str | list[Json] | None) -> str:
    return "\n".join(block["text"] for block in blocks(content) if "text" in block)


def schemas_of(tools: Iterable[Json], key: str) -> Json:
    schemas: Json = {}
    for tool in tools:
        if tool["name"] in schemas:
            raise Refused(f"Tool names must be unique: {tool['name']!r}.")
        schemas[tool["name"]] = tool[key]
        if tool[key].get("type") != "object":
            raise Refused(f"The schema of {tool['name']!r} must have the type 'object'.")
    return schemas


def require_streaming(body: Json) -> None:
    if not body.get("stream"):
        raise Refused("The scripted model only streams. Set `stream` to true.")
