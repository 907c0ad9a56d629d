"""The Gemini API's `streamGenerateContent`."""

import json
import re
from collections.abc import Iterator
from itertools import pairwise, takewhile

from prompt_objects.testing.replies import Failure, Reply, ToolCall
from prompt_objects.testing.seen import Refused, Seen, SeenMessage
from prompt_objects.testing.wires import wire
from prompt_objects.testing.wires.wire import Json, Wire, sse

_STATUSES = {
    400: "INVALID_ARGUMENT",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
}
# What Google documents as the signature of a call that Gemini did not make.
_FOREIGN = b"skip_thought_signature_validator"


class Gemini(Wire):
    provider = "gemini"
    url_variable = "GOOGLE_GEMINI_BASE_URL"
    key_variable = "GEMINI_API_KEY"
    key_header = "x-goog-api-key"
    route = re.compile("v1beta/models/.+:streamGenerateContent")
    tool_name = re.compile("[a-zA-Z_][a-zA-Z0-9_.:-]{0,63}")
    call_id = re.compile(".+")
    models_route: str | None = "v1beta/models"
    stale_reasoning = "Corrupted thought signature."
    wrong_key = "API key not valid. Please pass a valid API key."
    too_long = (
        "The input token count ({tokens}) exceeds the maximum number of tokens allowed ({window})."
    )

    def read(self, path: str, body: Json) -> Seen:
        contents = body["contents"]
        for turn, following in pairwise(contents):
            if len(_all(turn, "functionCall")) != len(_all(following, "functionResponse")):
                raise Refused(
                    "A turn's calls must each have a result directly after them, in one turn, "
                    "and there must be no result with no call."
                )
        declared = [each for tool in body.get("tools", []) for each in tool["functionDeclarations"]]
        schemas = wire.schemas_of(map(_camel, declared), "parametersJsonSchema")
        model = path.partition("/models/")[2].rpartition(":")[0]
        system = wire.text_of(body.get("systemInstruction", {}).get("parts"))
        messages = [message for turn in contents for message in self._messages(turn)]
        for turn in takewhile(lambda each: not _is_from_the_user(each), reversed(contents)):
            if (first := _first_call(turn)) and "thoughtSignature" not in first:
                raise Refused("Function call is missing a thought_signature in functionCall parts.")
        return Seen(self.provider, model, system, schemas, messages, body)

    def listing(self, models: list[str]) -> Json:
        methods = {True: ["embedContent"], False: ["generateContent", "countTokens"]}
        return {
            "models": [
                {"name": f"models/{id}", "supportedGenerationMethods": methods["embed" in id]}
                for id in models
            ]
        }

    def _messages(self, turn: Json) -> Iterator[SeenMessage]:
        for result in _all(turn, "functionResponse"):
            [value, *more] = result["response"].values()
            text = value if isinstance(value, str) and not more else json.dumps(result["response"])
            yield SeenMessage("tool", text, [], _images(result), result["id"])
        parts = [part for part in turn["parts"] if "functionResponse" not in part]
        if turn["parts"] and not parts:
            return
        for part in parts:
            signature = part.get("thoughtSignature")
            if signature and wire.decode(signature) != _FOREIGN:
                self.verify(signature, part.get("functionCall", {}).get("name", ""))
        calls = _all(turn, "functionCall")
        signature = _first_call(turn).get("thoughtSignature")
        yield SeenMessage(
            "assistant" if turn["role"] == "model" else "user",
            wire.text_of([part for part in parts if not part.get("thought")]),
            [
                ToolCall(each["name"], json.dumps(each.get("args", {})), each["id"])
                for each in calls
            ],
            _images(turn),
            reasoning=wire.text_of([part for part in parts if part.get("thought")]),
            signed=bool(signature) and wire.decode(signature or "") != _FOREIGN,
        )

    def stream(self, seen: Seen, reply: Reply) -> Iterator[str]:
        usage = {
            "promptTokenCount": reply.input_tokens,
            "cachedContentTokenCount": reply.cached_tokens,
            "candidatesTokenCount": reply.output_tokens,
            "totalTokenCount": reply.input_tokens + reply.output_tokens,
        }

        def chunk(parts: list[Json], **rest: str) -> str:
            candidate = {"content": {"role": "model", "parts": parts}, "index": 0, **rest}
            head = {"modelVersion": seen.model, "responseId": "scripted"}
            return sse({"candidates": [candidate], "usageMetadata": usage, **head})

        if reply.reasoning:
            yield chunk([{"text": reply.reasoning, "thought": True}])
        for piece in reply.pieces(reply.text):
            yield chunk([{"text": piece}])
        if reply.ending == "error" or not all(call.well_formed for call in reply.calls):
            yield chunk([], finishReason="MALFORMED_FUNCTION_CALL")
            return
        if reply.calls:
            parts: list[Json] = [
                {"functionCall": {"id": call.id, "name": call.name, "args": call.arguments}}
                for call in reply.calls
            ]
            parts[0]["thoughtSignature"] = self.sign(reply.calls[0].name)
            yield chunk(parts)
        if reply.finishes:
            signed = {"thoughtSignature": self.sign("")} if reply.text and not reply.calls else {}
            reason = {"length": "MAX_TOKENS", "filtered": "SAFETY"}.get(reply.ending, "STOP")
            yield chunk([{"text": "", **signed}], finishReason=reason)

    def error(self, failure: Failure) -> tuple[int, Json]:
        status, details = failure.status, list[Json]()
        if failure.code:
            kind = "type.googleapis.com/google.rpc.QuotaFailure"
            details = [{"@type": kind, "violations": [{"quotaId": failure.code}]}]
        if status == 401:  # Gemini answers a wrong key with 400.
            status = 400
            details = [
                {"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "API_KEY_INVALID"}
            ]
        error = {"code": status, "message": failure.message, "details": details}
        return status, {"error": error | {"status": _STATUSES.get(status, "INTERNAL")}}


class Vertex(Gemini):
    provider = "vertex"
    url_variable = "GOOGLE_VERTEX_BASE_URL"
    key_variable = "GOOGLE_VERTEX_API_KEY"
    route = re.compile("v1beta1/publishers/google/models/.+:streamGenerateContent")
    models_route = None


def _first_call(turn: Json) -> Json:
    return next((part for part in turn["parts"] if "functionCall" in part), {})


def _is_from_the_user(turn: Json) -> bool:
    return turn["role"] == "user" and any("text" in part for part in turn["parts"])


def _camel(value: Json) -> Json:
    """Google's APIs take each field's name in either spelling."""
    return {re.sub("_(.)", lambda m: m[1].upper(), key): each for key, each in value.items()}


def _all(turn: Json, kind: str) -> list[Json]:
    return [part[kind] for part in map(_camel, turn.get("parts", [])) if kind in part]


def _images(turn: Json) -> list[bytes]:
    return [wire.decode(blob["data"]) for blob in _all(turn, "inlineData")]
