import json

from prompt_objects.models.schemas import portable_schema


def test_parameters_may_be_named_like_keywords():
    properties = {name: {"type": "string"} for name in ("title", "$ref", "items", "properties")}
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
