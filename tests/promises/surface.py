"""All that other people's programs and files can name, each with its parameters or keys.

One that may be left out ends in `?`, and one that is given by position starts with its number.
"""

import asyncio
import inspect
import re
from importlib import import_module

import click
from mcp import Client
from pydantic import BaseModel
from support.pages import CHECKOUT

from prompt_objects import MessageOptions
from prompt_objects.interfaces.cli.commands import cli

# A member of a class is public if it is a field, or if its module's pages name it.
MODULES = {
    "prompt_objects": ["python"],
    "prompt_objects.prompts": ["prompts"],
    "prompt_objects.testing": ["testing", "prompts"],
}
# Only the runtime and its tests make or pass these.
NOT_CONSTRUCTED = ("Cases", "Context", "EnvData", "PromptResponse", "Reply", "Seen")
NOT_PASSED = re.compile("self|clock|_.*")


def surface(server):
    api = server.http.get("/openapi.json").json()
    tools = asyncio.run(_mcp_tools(server))
    held = server.get("/capabilities")["capabilities"]
    built_in = [each for each in held if each["kind"] in ("stdlib", "universal")]
    return {
        **dict(_python()),
        **dict(_commands(cli, "prompt_objects")),
        **dict(_routes(api)),
        **{f"MCP tool {each.name}": _keys(each.input_schema) for each in tools},
        **{f"capability {each['name']}": _keys(each["parameters"]) for each in built_in},
    }


def broken(promised, offered):
    """What would fail for those who rely on `promised`."""
    for name, old in promised.items():
        if name not in offered:
            yield f"{name} is gone"
            continue
        new = offered[name]
        yield from (f"{name} lacks {each}" for each in old if {each, f"{each}?"}.isdisjoint(new))
        yield from (
            f"{name} now needs {each}" for each in new if each[-1] != "?" and each not in old
        )


def _python():
    for module_name, pages in MODULES.items():
        module = import_module(module_name)
        text = "".join(
            (CHECKOUT / f"docs/reference/{page}.md").read_text("utf-8") for page in pages
        )
        documented = set(re.findall(r"(?:[`.]|await |def )(\w+)(?=[(`.])", text))
        for name in module.__all__:
            thing = getattr(module, name)
            yield f"{module_name}.{name}", [] if name in NOT_CONSTRUCTED else _signature(thing)
            for member in sorted(documented) if inspect.isclass(thing) else ():
                if _defines(thing, member):
                    yield f"{module_name}.{name}.{member}", _signature(getattr(thing, member))


def _defines(kind, member):
    ours = (each for each in kind.__mro__ if each.__module__.startswith("prompt_objects"))
    return not member.startswith("_") and any(member in vars(each) for each in ours)


def _signature(thing):
    if inspect.isclass(thing) and issubclass(thing, BaseModel):
        return [f"{name}?" for name in (*thing.model_fields, *thing.model_computed_fields)]
    if not callable(thing) or (inspect.isclass(thing) and issubclass(thing, Exception | dict)):
        return []
    found = []
    parameters = (
        each
        for each in inspect.signature(thing).parameters.values()
        if not NOT_PASSED.fullmatch(each.name)
    )
    for number, each in enumerate(parameters, 1):
        optional = "?" * (each.default is not each.empty)
        if "Options" in str(each.annotation):
            found += (f"{name}?" for name in MessageOptions.__annotations__)
        elif each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            found.append("*?" if each.kind is each.VAR_POSITIONAL else "**?")
        else:
            found.append(f"{number}:" * (each.kind is not each.KEYWORD_ONLY) + each.name + optional)
    return found


def _commands(command, name):
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    options = [each for each in command.params if isinstance(each, click.Option)]
    yield name, [
        *(f"{n}:{each.name}" + "?" * (not each.required) for n, each in enumerate(arguments, 1)),
        *(flag + "?" * (not each.required) for each in options for flag in each.opts),
    ]  # fmt: skip
    for inner_name, inner in getattr(command, "commands", {}).items():
        yield from _commands(inner, f"{name} {inner_name}")


def _routes(api):
    def schema_of(part):
        schema = part.get("content", {}).get("application/json", {}).get("schema", {})
        return api["components"]["schemas"].get(schema.get("$ref", "").split("/")[-1], schema)

    for path, operations in api["paths"].items():
        for method, operation in operations.items():
            name = f"{method.upper()} {re.sub(r'{.*?}', '{}', path)}"
            query = [each for each in operation.get("parameters", []) if each["in"] == "query"]
            replies = [each for code, each in operation["responses"].items() if code[0] == "2"]
            yield name, [
                *(each["name"] + "?" * (not each["required"]) for each in query),
                *_keys(schema_of(operation.get("requestBody", {}))),
            ]  # fmt: skip
            yield (
                f"{name} gives",
                [f"{key}?" for key in schema_of(replies[0]).get("properties", ())],
            )


async def _mcp_tools(server):
    async with Client(f"{server.url}/mcp") as client:
        return (await client.list_tools()).tools


def _keys(schema):
    required = schema.get("required", ())
    return [key + "?" * (key not in required) for key in schema.get("properties", ())]
