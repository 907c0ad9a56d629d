"""Primitives for JSON and YAML. What JSON cannot hold faithfully is refused, never changed."""

import io
import json
import math
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from prompt_objects.capabilities.stdlib.bounds import MAX_TEXT, check_size
from prompt_objects.capabilities.stdlib.text import unwrapped
from prompt_objects.core.errors import InvalidInput, TooLarge
from prompt_objects.core.primitive import primitive
from prompt_objects.core.text import MAX_NESTING, one_line

if TYPE_CHECKING:
    from ruamel.yaml import YAML
    from ruamel.yaml.nodes import Node

MAX_YAML = 500_000
MAX_YAML_VALUES = 200_000
_TOO_DEEP = f"The value is nested more than {MAX_NESTING} levels deep. Use a flatter one."
_TAG = "tag:yaml.org,2002:"


@primitive(repeatable=True)
def json_parse(text: str) -> str:
    """Check JSON text and give its value, or say where it is wrong."""
    check_size(text)
    try:
        value = json.loads(unwrapped(text), object_pairs_hook=_object)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        near = one_line(error.doc[error.pos : error.pos + 30])
        raise InvalidInput(f"Not valid JSON at {place} ({near!r}): {error.msg}.") from None
    except ValueError:
        raise TooLarge("A number has too many digits. Put it in quotes.") from None
    except RecursionError:
        raise TooLarge(_TOO_DEEP) from None
    return json.dumps(_as_json(value), ensure_ascii=False)


@primitive(repeatable=True)
def json_stringify(
    value: Any, indent: Annotated[int, Field(ge=0, le=8)] | None = None, sort_keys: bool = False
) -> str:
    """Write a value as JSON text."""
    value = _as_json(value)
    check_size(json.dumps(value, ensure_ascii=False), "value")
    return json.dumps(value, ensure_ascii=False, indent=indent, sort_keys=sort_keys)


@primitive(repeatable=True)
def yaml_parse(text: str) -> str:
    """Read YAML text and give its value as JSON. Several documents give a list."""
    from ruamel.yaml.composer import MaxDepthExceededError
    from ruamel.yaml.error import MarkedYAMLError, YAMLError

    check_size(text, limit=MAX_YAML)
    yaml = _yaml()
    try:
        nodes = list(yaml.compose_all(unwrapped(text)))
        _check_expansion(nodes)
        # A final `---` makes an empty document, which nobody means.
        written = (each for each in nodes if each.value != "" or each.tag != f"{_TAG}null")
        documents = [yaml.constructor.construct_document(each) for each in written]
        value = documents if len(documents) > 1 else next(iter(documents), None)
        return json.dumps(_as_json(value), ensure_ascii=False)
    except (MaxDepthExceededError, RecursionError):
        raise TooLarge(_TOO_DEEP) from None
    except MarkedYAMLError as error:
        mark = error.problem_mark
        place = f"line {mark.line + 1}, column {mark.column + 1}"
        raise InvalidInput(f"Not valid YAML at {place}: {one_line(error.problem)}.") from None
    except (YAMLError, ValueError, TypeError, LookupError, AssertionError, OverflowError) as error:
        raise InvalidInput(f"Not valid YAML: {one_line(str(error))}") from None


@primitive(repeatable=True)
def yaml_stringify(value: Any) -> str:
    """Write a value as YAML text."""
    value = _as_json(value)
    check_size(json.dumps(value, ensure_ascii=False), "value", MAX_YAML)
    yaml = _yaml(blocks=not isinstance(value, str))
    yaml.dump(value, text := io.StringIO())
    return text.getvalue()


def _yaml(*, blocks: bool = True) -> "YAML":
    """`blocks` writes lines of text as a block. A whole document in one could end too early."""
    from ruamel.yaml import YAML
    from ruamel.yaml.constructor import SafeConstructor
    from ruamel.yaml.nodes import ScalarNode
    from ruamel.yaml.representer import SafeRepresenter
    from ruamel.yaml.resolver import VersionedResolver

    older = VersionedResolver(version=(1, 1))

    def represent_text(representer: SafeRepresenter, text: str) -> ScalarNode:
        # Many programs still read YAML 1.1, where a bare `no` or `12:30` is not text.
        is_text = str(older.resolve(ScalarNode, text, (True, False))) == f"{_TAG}str"
        style = "|" if "\n" in text else None if is_text else "'"
        if not (text.replace("\n", "") if blocks else text).isprintable() or text[:1].isspace():
            style = '"'
        return representer.represent_scalar(f"{_TAG}str", text, style)

    # Subclasses, as the library keeps what is added on the class, for all its users.
    class Constructor(SafeConstructor): ...

    class Representer(SafeRepresenter): ...

    for kind in ("timestamp", "binary", "value"):
        Constructor.add_constructor(f"{_TAG}{kind}", SafeConstructor.construct_yaml_str)
    Representer.add_representer(str, represent_text)
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor, yaml.Representer = Constructor, Representer
    yaml.max_depth, yaml.width, yaml.default_flow_style = MAX_NESTING + 1, MAX_YAML, False
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.composer.warn_double_anchors = False
    return yaml


def _check_expansion(documents: list["Node"]) -> None:
    """Follow every alias before anything is built: ten lines of them can stand for gigabytes."""
    waiting, values, characters = list(documents), 0, 0
    while waiting:
        content = waiting.pop().value
        if isinstance(content, str):
            characters += len(content)
        else:
            waiting += (n for each in content for n in (each if type(each) is tuple else [each]))
            values += len(content)
        if values > MAX_YAML_VALUES or characters > MAX_TEXT:
            raise TooLarge(
                f"With its aliases written out, the YAML has over {MAX_YAML_VALUES:,} values or "
                f"{MAX_TEXT:,} characters. Look for an alias that repeats or contains itself."
            )


def _object(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs := list(pairs))
    if len(found) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InvalidInput(f"The key {key[:80]!r} occurs twice in one object. Remove one of them.")
    return found


def _as_json(value: Any, depth: int = 0) -> Any:
    if depth > MAX_NESTING:
        raise TooLarge(_TOO_DEEP)
    if isinstance(value, dict):
        keys = (key if isinstance(key, str) else json.dumps(key) for key in value)
        return _object(zip(keys, _as_json(list(value.values()), depth), strict=True))
    if isinstance(value, list | tuple):
        return [_as_json(each, depth + 1) for each in value]
    if isinstance(value, set):
        return sorted(value, key=str)
    if isinstance(value, float) and not math.isfinite(value):
        raise InvalidInput(f"A number reads as {value}, which JSON cannot hold. Put it in quotes.")
    return value
