"""Any text either loads or is a problem with a line, and what loads can be edited and shown."""

import json
import random
import re
from contextlib import suppress

import pytest
from support.folders import loader_of
from support.mutating import ODD_VALUES, SEEDS, altered, spliced

from prompt_objects.core.capability import Edit
from prompt_objects.environment.files import FileError
from prompt_objects.environment.formats import editing
from prompt_objects.environment.formats.frontmatter import split
from prompt_objects.environment.formats.object_file import parse_object
from prompt_objects.environment.formats.yaml_text import parse

ROUNDS = 60
OBJECT = """\
name: clerk  # a comment
description: >
  Files things: all of them
capabilities:
  - read_file
tools: Read, Bash(git diff:*)
universals: [think]
model: anthropic:claude-haiku-4-5
limits: {model_calls: 20, deadline: 5m}
output_schema: {type: object, properties: {a: {pattern: "^a", $ref: "#"}}}
autonomous:
  cron: "0 9 * * 1-5"
  timezone: Europe/Paris
  watch: [inbox/*.txt]
"""
SETTINGS = {
    "objects/clerk.md": OBJECT,
    "objects/timed.md": "autonomous: {interval: 5m, prompt: Hi}\nmine: &a [1, 2]\nagain: *a\n",
    "prompts/ask.md": "arguments:\n  - {name: n, type: integer, default: 1, enum: [1, 2]}\n",
    "skills/notes/SKILL.md": "name: notes\ndescription: Writes notes\n",
    "manifest.yml": """\
model: ollama
workdir: ../work
allow: ["run_command(pytest *)"]
allow_hosts: [10.0.0.0/24]
secrets: {TOKEN: [example.com]}
mcp_servers: {a: {command: a, args: [b], env: {C: d}, timeout: 5m}, b: {url: "https://example.com"}}
webhooks: {hook: {to: clerk, secret_env: SECRET, headers: [X-Event]}}
notify_url: https://example.com/hook
limits: {cost_usd: 2, workers: 4}
""",
}
PIECES = [
    *"\n\r\t\0\x1b\x85\xa0\u2028\ufeff雪:-?,[]{}#&*!|>'\"%@`\\=<~ ",
    *("\n---\n", "\n...\n", "\r\n", "\n  ", "\n- ", ": ", "? ", "<<: ", "\n<<: *a\n", "&a ", "*a"),
    *(f"!!{tag} " for tag in ("binary", "set", "omap", "pairs", "int", "float", "bool", "null")),
    *("!!timestamp ", "!!str ", "!!map ", "!!seq ", "!!merge ", "!mine ", "%YAML 1.1\n", "|9\n"),
    *("\\ud800", "\\0", "\\U99999999", "\\x", ".inf", ".nan", "1e999", "9" * 5000, "0x", "0o_"),
    *("0x" + "f" * 5000, "2001-13-45", "9999-12-31 23:59:59-99", "1:2:3", "{{", "{%", "[" * 60),
]
VALUES = [*ODD_VALUES, "5m", "* * * * *", "0 0 30 2 *", "*/0 * * * *", "http://[", "${", "(", "/"]


def damaged(rng, path):
    settings = SETTINGS[path]
    match rng.randrange(3):
        case 0:
            values = altered(rng, parse(settings).values, VALUES)
            pairs = values.items() if isinstance(values, dict) else []
            settings = "".join(f"{key}: {json.dumps(value)}\n" for key, value in pairs)
        case 1:
            at = rng.choice([*re.finditer(r"[ \n\[{](?=\w)", settings)]).end()
            end = rng.choice([at, re.compile(r"[,:\]}\n]").search(settings, at).start()])
            settings = settings[:at] + rng.choice(PIECES) + settings[end:]
        case 2:
            return spliced(rng, whole(path, settings), PIECES)
    return whole(path, settings)


def whole(path, settings):
    return settings if path == "manifest.yml" else f"---\n{settings}---\nSay {{{{ n }}}}.\n"


def check_edits(path, text):
    before, _ = parse_object(path, text)
    assert str(split(text)) == text
    assert json.dumps(before.config, ensure_ascii=False).encode()
    with suppress(FileError):  # an edit may be refused, but must not do something else
        gained = editing.with_capability(text, "sleep")
        assert set(parse_object(path, gained)[0].capabilities) == {*before.capabilities, "sleep"}
        lost = editing.without_capability(gained, "sleep")
        after, _ = parse_object(path, editing.with_body(lost, "New."))
        assert (after.body, after.capabilities) == ("New.", before.capabilities)
        assert (after.name, after.autonomous) == (before.name, before.autonomous)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("path", SETTINGS)
def test_a_damaged_file_loads_or_is_reported(project, path, seed):
    project.object("neighbour")
    loader, rng, outcomes = loader_of(project), random.Random(f"{path} {seed}"), set()
    for _ in range(ROUNDS):
        text = damaged(rng, path)
        try:
            found = loader.with_edits([Edit(path=path, old=None, new=text)])
            errors = [each for each in found.problems if each.severity == "error"]
            assert "neighbour" in found.objects
            assert all(each.path == path and each.model_dump_json() for each in found.problems)
            assert found.manifest.model_dump_json()
            if path.startswith("objects/") and not errors:
                check_edits(path, text)
        except Exception as error:
            error.add_note(f"The text was {text!r:.1500}")
            raise
        outcomes.add(bool(found.problems))
    assert True in outcomes


@pytest.mark.parametrize(
    ("value", "cause"),
    [("!!omap x", "not valid YAML"), ("!!set x", "not valid YAML"), ("0x" + "f" * 5000, "digits")],
    ids=lambda value: value[:12],
)
def test_what_the_damage_has_found(project, value, cause):
    project.write("objects/clerk.md", f"---\nautonomous: {value}\n---\nHi")
    [problem] = loader_of(project).current().problems
    assert (problem.line, cause in problem.message) == (2, True)
