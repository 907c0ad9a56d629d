"""The form's fields. Their kinds and defaults come from the manifest's own types."""

from collections.abc import Iterator
from functools import cache
from typing import Any, Literal

from pydantic import BaseModel, Field

from prompt_objects.core.definitions import Manifest
from prompt_objects.core.durations import format_duration

Kind = Literal["text", "number", "choice", "list", "pairs", "entries"]

# Each key's line of help, by section. `*` stands for the name of an entry.
HELP = {
    "Models": {
        "model": "As provider:model, for objects that name none.",
        "fallback_models": "These take over in turn when the model fails.",
        "model_settings.effort": "How much the model reasons.",
        "model_settings.max_tokens": "The most tokens in one reply, reasoning included.",
        "model_settings.temperature": "From 0 to 2. Most models ignore it while they reason.",
        "model_settings.top_p": "From 0 to 1. Most models ignore it while they reason.",
        "providers": "Your own Chat Completions servers, or prices for a built-in provider.",
        "providers.*.base_url": "Such as https://llm.example.com/v1.",
        "providers.*.key_env": "The name of the variable that holds the key, never the key.",
        "providers.*.headers": "Sent with each request. Write ${VARIABLE} for a secret.",
        "providers.*.price": "Dollars a million tokens: `input: 1` and `output: 4`.",
    },
    "Budgets": {
        "limits.cost_usd": "Dollars for one message, with all that it delegates.",
        "limits.model_calls": "Model calls for one message, with all that it delegates.",
        "limits.daily_cost_usd": "Dollars a day for all that starts with no person present.",
        "limits.daily_model_calls": "Model calls a day for all that starts with no person present.",
    },
    "Limits": {
        "limits.deadline": "How long the work on one message may take, as 90s, 30m or 2h.",
        "limits.check_calls": "Model calls for the cases that one message runs or is held to.",
        "limits.tool_calls": "Tool calls for one message, those of sandboxed code included.",
        "limits.stored_mb": "Megabytes that one message's runs may add to the journal.",
        "limits.depth": "The longest chain of delegations.",
        "limits.context_tokens": "The size at which a thread is compacted.",
        "limits.keep_results": "Replies after which a long result may be dropped, to save tokens.",
        "limits.workers": "Runs that are advanced at once.",
        "limits.provider_calls": "Calls in flight to one provider.",
        "limits.queued": "Messages that may wait in one thread.",
        "limits.event_days": "Days for which telemetry is kept.",
        "limits.keep_days": "Days after which a thread that no person wrote in is erased.",
        "limits.schedules": "Schedules that objects may keep in one workspace.",
        "limits.schedule_gap": "The least time between two runs of a schedule, as 5m.",
    },
    "Allowed": {
        "workdir": "The folder in which file and process primitives act.",
        "stdlib": "With false, no object can hold or gain a standard primitive.",
        "commands": "With sandbox, commands run unasked and confined to the working directory.",
        "command_paths.read": "More paths that sandboxed commands may read, such as ~/.m2.",
        "command_paths.write": "More paths that they may write. Undo does not cover these.",
        "allow": "Calls that need no approval, such as run_command(pytest *).",
        "untrusted": "With ask, a thread that has read outside text asks before it sends data.",
        "trusted_hosts": "Hosts that may be sent to, whatever an object has read.",
        "allow_hosts": "Private addresses that HTTP primitives may reach.",
        "secrets": "Variables that HTTP primitives may send, and where: `SLACK_TOKEN: slack.com`.",
        "pass_env": "Withheld variables that child processes get after all.",
    },
    "MCP servers": {
        "mcp_servers": "Servers whose tools objects may list. Each has a command or a URL.",
        "mcp_servers.*.command": "The program to start on this machine, such as npx.",
        "mcp_servers.*.args": "The command's arguments.",
        "mcp_servers.*.env": "The command's variables. Write ${VARIABLE} for a secret.",
        "mcp_servers.*.cwd": "Where the command starts, from the environment's folder.",
        "mcp_servers.*.url": "In place of a command: a Streamable HTTP address.",
        "mcp_servers.*.headers": "Sent to the URL. Write ${VARIABLE} for a secret.",
        "mcp_servers.*.scopes": "What a sign-in asks for. With none, what the server suggests.",
        "mcp_servers.*.timeout": "How long one call may take.",
    },
    "Channels": {
        "channels": "Chat and mail services through which people reach an object.",
        "channels.*.to": "The object that gets each message.",
        "channels.*.owners": "Ids or addresses. They share your workspace, and may approve.",
        "channels.*.guests": "Each has a workspace of their own, and approves nothing.",
        "public_url": "Where you open this page from other devices, for links in notices.",
    },
    "Webhooks": {
        "notify_url": "Gets a POST when a run needs a person. It may be a ${VARIABLE}.",
        "webhooks": "Addresses at which other programs send signed messages.",
        "webhooks.*.to": "The object that gets each delivery.",
        "webhooks.*.secret_env": "The name of the variable that holds the signing secret.",
        "webhooks.*.scheme": "What is signed: the body, or a time too, in one of three ways.",
        "webhooks.*.signature_header": "The header that has the signature, if not the usual one.",
        "webhooks.*.id_header": "The header that tells deliveries apart. Only `body` may need it.",
        "webhooks.*.headers": "The headers that the object is shown.",
    },
    "General": {
        "name": "Shown in lists.",
        "description": "Shown in lists.",
        "default_po": "The object to talk to when none is named.",
        "timezone": "Yours, such as Europe/Paris. By default the machine's.",
        "plugins": "Installed plug-ins to load. Their Python runs in this process.",
    },
}
_DURATIONS = ("limits.deadline", "limits.schedule_gap", "mcp_servers.*.timeout")


class SettingField(BaseModel, frozen=True):
    """A `list` has one item a line, and `pairs` one `name: value`. Each entry has the `fields`."""

    key: str = Field(description="Dotted. Within an entry, from that entry.")
    kind: Kind
    help: str
    default: str
    options: list[str]
    fields: list["SettingField"]
    holds: str = Field(exclude=True, default="", description="The JSON type of a pair's value.")


class Section(BaseModel, frozen=True):
    title: str
    fields: list[SettingField]


@cache
def sections() -> list[Section]:
    """A key with no line of help is in none."""
    return [
        Section(title=title, fields=[fields()[key] for key in keys if key in fields()])
        for title, keys in HELP.items()
    ]


@cache
def fields() -> dict[str, SettingField]:
    schema = Manifest.model_json_schema()
    return {each.key: each for each in _fields(schema, schema["$defs"], "", "")}


def _fields(
    model: dict[str, Any], models: dict[str, Any], entry: str, group: str
) -> Iterator[SettingField]:
    def plain(schema: dict[str, Any]) -> dict[str, Any]:
        schema = {**schema, **schema.get("anyOf", [{}])[0]}
        return {**schema, **models.get(schema.get("$ref", "").rpartition("/")[2], {})}

    helps = {key: line for section in HELP.values() for key, line in section.items()}
    for name, given in model["properties"].items():
        key, schema = f"{group}{name}", plain(given)
        if "properties" in schema:
            yield from _fields(schema, models, entry, f"{key}.")
            continue
        inner, default = plain(schema.get("additionalProperties", {})), schema.get("default")
        has_entries = "properties" in inner and not entry
        options = ["true", "false"] if schema["type"] == "boolean" else schema.get("enum", [])
        kinds: dict[str, Kind] = {"array": "list", "object": "pairs", "string": "text"}
        kind = "choice" if options else kinds.get(schema["type"], "number")
        if entry + key in _DURATIONS:
            default = format_duration(schema["default"])
        yield SettingField(
            key=key,
            kind="entries" if has_entries else kind,
            help=helps.get(entry + key, ""),
            default=str(default).lower() if isinstance(default, bool) else str(default or ""),
            options=options,
            fields=[*_fields(inner, models, f"{key}.*.", "")] if has_entries else [],
            holds=inner.get("type", ""),
        )
