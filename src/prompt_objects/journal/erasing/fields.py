"""Redacting stored JSON by its fields: what was said changes, and what holds it together does not.

Any field that is not listed here counts as said, so that a new one is erased too.
"""

from typing import Any

from prompt_objects.core.redaction import Redactor
from prompt_objects.journal.blobs import is_hash

# All of these is as a person or a model wrote it, whatever its keys are called.
_FREE = {"arguments", "value", "output", "output_schema", "cases", "versions", "notes_seen"}
# These are ours, and hold a text only by chance.
_OURS = {
    *("kind", "id", "status", "state", "code", "outcome", "mode", "effect", "effects", "process"),
    *("retry_of", "threads", "thread_type", "capability_kind", "media_type", "grant", "addresses"),
    *("at", "schedule", "cron", "watched", "object_version", "case_version", "job"),
}
# Others look things up by these names, so they stay. A person is told.
NAMES = {
    "workspace_id": "the name of a workspace",
    "workspace_session_id": "the name of a workspace",
    "po_name": "the name of an object",
    "subject": "the name of an object",
    "capability": "the name of a capability",
    "model": "the name of a model",
    "fallback": "the name of a model",
    "secret_name": "the name of a secret",
    "path": "the name of a definition's file",
    "workdir": "the path of a working directory",
    "timezone": "the name of a time zone",
    "client_request_id": "a client_request_id",
}
_SOURCES = {"source", "sender", "reply_to"}


class FieldRedactor:
    """`names` gathers what holds the text and stays. `new_blobs` has hashes to replace."""

    def __init__(self, redactor: Redactor) -> None:
        self.redactor, self.names = redactor, set[str]()
        self.new_blobs: dict[str, str] = {}

    def __call__(self, value: Any, field: str = "") -> Any:
        if field in _FREE:
            return self.redactor.in_value(value)
        if isinstance(value, dict):
            # The `name` of a call or a result is that of its capability.
            is_call = bool(value.keys() & {"call_id", "arguments"})
            is_by_id = field in ("cut_results", "left_out", "prompts")
            fields = {key: "" if is_by_id else key for key in value}
            fields |= {"name": "capability"} if is_call else {}
            return {key: self(each, fields[key]) for key, each in value.items()}
        if isinstance(value, list):
            return [self(each, field) for each in value]
        return self._in_string(value, field) if isinstance(value, str) else value

    def _in_string(self, text: str, field: str) -> str:
        redactor = self.redactor
        if field in NAMES:
            if redactor.is_in(text):
                self.names.add(NAMES[field])
            return text
        if field in _OURS or field.endswith(("_id", "_ids", "_at")):
            return text
        if is_hash(text) and not redactor.pattern.fullmatch(text):
            return self.new_blobs.get(text, text)
        if field in _SOURCES:
            # What comes first says whether a person sent it.
            kind, colon, _ = text.partition(":")
            kept = kind + colon if text == "human" or colon else ""
            if redactor.is_in(text) and not redactor.is_in(text.removeprefix(kept)):
                self.names.add("the name of a source")
            return kept + redactor.in_text(text.removeprefix(kept))
        return redactor.in_text(text)
