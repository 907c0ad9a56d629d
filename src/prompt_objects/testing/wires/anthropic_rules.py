"""What Anthropic holds a request to, beyond the form of its messages."""

import io
import json
import re
from contextlib import suppress
from functools import lru_cache

from prompt_objects.core.text import digest
from prompt_objects.testing.seen import Refused, Seen, SeenMessage
from prompt_objects.testing.wires.wire import Json

_PROPERTY = "^[a-zA-Z0-9_.-]{1,64}$"
_BINDING_BETA = "thinking-binding-controls"
_MANY_IMAGES = 20


def version_of(model: str) -> tuple[int, int]:
    numbers = [int(each) for each in model.split("-") if each.isdigit() and len(each) < 3]
    major, minor, *_ = *numbers, 0, 0
    return major, minor


def binding(seen: Seen, earlier: list[SeenMessage]) -> str:
    """What a thinking block after these messages is bound to. Empty for a model that binds none."""
    if version_of(seen.model) < (5, 1):
        return ""
    said = [(m.role, m.text, [call.id for call in m.calls]) for m in earlier]
    return digest(json.dumps([seen.system, seen.schemas, said]))[:16]


def drops_stale_thinking(body: Json) -> bool:
    asked = body.get("thinking", {}).get("block_binding", {})
    return bool(asked.get("prefix_mismatch_behavior") == "drop_block")


def check_settings(seen: Seen) -> None:
    version, thinking = version_of(seen.model), seen.body.get("thinking", {})
    if thinking.get("type") == "adaptive" and version < (4, 6):
        raise Refused("adaptive thinking is not supported on this model")
    if "block_binding" in thinking and _BINDING_BETA not in seen.headers.get("anthropic-beta", ""):
        raise Refused("thinking.block_binding: Extra inputs are not permitted")
    if version >= (4, 7) and (sampling := seen.body.keys() & {"temperature", "top_p"}):
        raise Refused(f"`{min(sampling)}` is deprecated for this model.")
    schema = seen.body.get("output_config", {}).get("format", {}).get("schema")
    if schema and schema.get("additionalProperties") is not False:
        raise Refused("output_config.format.schema: 'additionalProperties' must be set to false")


def check_tools(seen: Seen) -> None:
    for number, schema in enumerate(seen.schemas.values()):
        if fault := _fault_in(json.dumps(schema)):
            raise Refused(f"tools.{number}.custom.input_schema{fault}")


def check_images(seen: Seen) -> None:
    images = [image for message in seen.messages for image in message.images]
    longest = 2000 if len(images) > _MANY_IMAGES else 8000
    for image in images:
        from PIL import Image

        if len(image) * 4 / 3 > 5 * 2**20:
            raise Refused("image exceeds 5 MB maximum")
        with suppress(OSError):  # A test's image need not be a real one.
            if max(Image.open(io.BytesIO(image)).size) > longest:
                raise Refused(f"At least one of the image dimensions exceed max size: {longest}")


@lru_cache(maxsize=1024)
def _fault_in(text: str) -> str | None:
    from jsonschema import Draft202012Validator

    schema = json.loads(text)
    if schema.keys() & {"oneOf", "allOf", "anyOf"}:
        return " does not support oneOf, allOf, or anyOf at the top level"
    if not Draft202012Validator(Draft202012Validator.META_SCHEMA).is_valid(schema):
        return ": JSON schema is invalid. It must match JSON Schema draft 2020-12"
    if not all(re.search(_PROPERTY, name) for name in schema.get("properties", ())):
        return f".properties: Property keys should match pattern '{_PROPERTY}'"
    return None
