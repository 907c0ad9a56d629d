import json

import pytest
from jsonschema import Draft202012Validator

from prompt_objects.core.model import Tool
from prompt_objects.models.schemas import is_closed, portable_schema
from prompt_objects.testing import call, calls, fails, says

POINT = {"type": "array", "items": [{"type": "number"}, {"type": "string"}]}


def test_parameters_may_be_named_like_keywords():
    properties = {name: {"type": "string"} for name in ("title", "enum", "items", "properties")}
    assert portable_schema({"title": "T", "properties": properties}) == {
        "type": "object",
        "properties": properties,
    }


def test_a_reference_keeps_the_description_beside_it():
    schema = {
        "definitions": {"a/b": {"enum": [1, 2], "description": "general"}},
        "properties": {"n": {"$ref": "#/definitions/a~1b", "description": "particular"}},
    }
    assert portable_schema(schema)["properties"] == {
        "n": {"enum": [1, 2], "description": "particular"}
    }


def test_references_that_multiply_stay_small():
    levels = {
        str(n): {"properties": {key: {"$ref": f"#/$defs/{n + 1}"} for key in "abcdefghij"}}
        for n in range(50)
    }
    assert len(json.dumps(portable_schema({"$defs": levels, "$ref": "#/$defs/0"}))) < 100_000


@pytest.mark.parametrize(
    ("old", "fits", "misfits"),
    [
        (POINT, [1, "a"], ["a", 1]),
        (POINT | {"additionalItems": {"type": "null"}}, [1, "a", None], [1, "a", 2]),
        ({"type": "number", "minimum": 0, "exclusiveMinimum": True}, 1, 0),
        ({"type": "number", "maximum": 5, "exclusiveMaximum": False}, 5, 6),
        ({"type": "string", "required": True}, "a", 1),
        ({"type": "array", "contains": POINT, "if": POINT, "items": []}, [], 1),
    ],
)
def test_older_drafts_are_translated(old, fits, misfits):
    schema = portable_schema({"properties": {"a": old}})
    Draft202012Validator.check_schema(schema)
    assert Draft202012Validator(schema).is_valid({"a": fits})
    assert not Draft202012Validator(schema).is_valid({"a": misfits})


def test_refused_property_names_are_replaced_and_mapped_back(server, chat):
    inner = {"type": "array", "items": {"properties": {"page[size]": {"type": "integer"}}}}
    fields = {"$filter": {"type": "string"}, "filter": {}, "pages": inner, "at": POINT}
    chat.tools = [Tool("find", "", {"properties": fields, "required": ["$filter"]})]

    def use(seen):
        schema = seen.schemas["find"]
        [odd], [size] = schema["required"], schema["properties"]["pages"]["items"]["properties"]
        assert "$filter" in schema["properties"][odd]["description"]
        return calls("find", **{odd: "a", "filter": "b", "pages": [{size: 5}]})

    server.respond(use)
    chat.say("Find")
    assert chat.called == [("find", {"$filter": "a", "filter": "b", "pages": [{"page[size]": 5}]})]


def test_every_one_of_132_tools_can_be_called(server, chat, provider):
    schema = {"properties": {"n": {"type": "integer"}}}
    chat.tools = [Tool(f"shop.tool_{n}", f"Does job {n}.", schema) for n in range(132)]

    def use_the_last(seen):
        if "call_more_tools" not in seen.tools:
            return calls(seen.tools[-1], n=1)
        name = seen.system.partition(": Does job 131.")[0].rpartition("- ")[2]
        return calls(call("call_more_tools", name=name, arguments={"n": 1}))

    server.respond(use_the_last)
    chat.say("Go")
    assert chat.called == [("shop.tool_131", {"n": 1})]
    assert len(server.requests[0].tools) == (132 if provider in ("anthropic", "ollama") else 128)
    server.script(says("Done."))
    chat.give("ok")
    [made] = server.requests[1].messages[1].calls
    assert made.name == server.requests[1].tools[-1]


@pytest.mark.parametrize(
    ("provider", "words"),
    [
        ("anthropic", "tools.1.custom.input_schema: JSON schema is invalid."),
        ("openai", "Invalid schema for function 'odd': 'x' is not valid."),
        ("gemini", "* GenerateContentRequest.tools[0].function_declarations[1].parameters: bad"),
        ("compatible", "Invalid 'tools[1].function.description': string too long."),
    ],
)
def test_a_tool_that_is_still_refused_does_not_break_the_rest(server, chat, words):
    chat.tools = [*chat.tools, Tool("odd", "Is odd.", {})]
    indirect = calls(call("call_more_tools", name="odd", arguments={}))
    server.respond(lambda seen: fails(400, words) if "odd" in seen.tools else indirect)
    chat.say("Go")
    assert chat.called == [("odd", {})]
    chat.give("ok")
    assert [seen.tools[-1] for seen in server.requests] == ["odd", *["call_more_tools"] * 2]


@pytest.mark.parametrize(
    ("inner", "closed"),
    [
        ({"type": "string"}, True),
        ({"type": "array", "items": {"enum": ["a"]}}, True),
        ({"anyOf": [{"type": "null"}, {"type": "object", "properties": {"b": POINT}}]}, False),
        ({"type": "object"}, False),
        ({"type": "object", "additionalProperties": {"type": "integer"}}, False),
        ({"type": "array"}, False),
        ({}, False),
    ],
)
def test_a_schema_is_closed_if_no_provider_would_narrow_it(inner, closed):
    assert is_closed({"type": "object", "properties": {"a": inner}}) == closed
