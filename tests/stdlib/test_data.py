import re
import uuid
from unittest import mock

import pytest
from support.calling import using
from support.waiting import Clock, until

from prompt_objects.capabilities.stdlib import STDLIB
from prompt_objects.core.errors import TooLarge
from prompt_objects.testing import call, calls

pytestmark = pytest.mark.anyio
PEOPLE = [{"name": "Zoë, Jr", "age": "007"}, {"name": "Bob", "age": "1,5"}]


async def test_csv_as_people_save_it(user):
    for text in [
        'name,age\n"Zoë, Jr",007\nBob,"1,5"',
        "\ufeffname;age\r\nZoë, Jr;007\r\n;\r\nBob;1,5\r\n\r\n",
        "name\tage\t\rZoë, Jr\t007\t\rBob\t1,5\t\r",
        'Staff list\n\nname, age\n"Zoë, Jr", 007\nBob, "1,5"\n',
        "Staff list;;\nname;age;\nZoë, Jr;007;\nBob;1,5;\n",
        "sep=:\nname:age\nZoë, Jr:007\nBob:1,5\n",
        "```csv\nname|age\nZoë, Jr|007\nBob|1,5\n```",
    ]:
        assert await user.value("csv_parse", text=text) == PEOPLE, text
    assert await user.value("csv_parse", text=",n\n0,a\n") == [{"": "0", "n": "a"}]
    assert await user.value("csv_parse", text="n\na\nb\n") == [{"n": "a"}, {"n": "b"}]
    assert await user.value("csv_parse", text='a,"b\nc"\nd', header=False) == [["a", "b\nc"], ["d"]]


async def test_ambiguous_csv_is_refused_with_its_cause(user):
    for text, cause in {
        "a,b\n1,2\n1,2,3": "Line 3 has 3 cells",
        "a,b,c\n1,2,3\n1,2": "Line 3 has 2 cells",
        "a,a\n1,2": "2 columns called 'a'",
        'a,b\n1,"2\n3,4': "row at line 2",
        "a,b;c\n1,2;3": "could be ',' or ';'",
        "name\nSmith, Ann\nJones, Bo": "Line 1 has one cell",
        "name,\nAnn,1\nBo,2": "Line 1 has one cell",
    }.items():
        assert cause in await user.csv_parse(text=text)


async def test_json(user):
    text = '\ufeff{"id": 12345678901234567890, "a": ["é", null]}'
    assert await user.json_parse(text=text) == text[1:]
    assert await user.json_parse(text='```json\n"x"\n```') == '"x"'
    assert "line 2, column 1" in await user.json_parse(text="[1,\nx]")
    assert "'a' occurs twice" in await user.json_parse(text='{"a": 1, "a": 2}')
    assert "reads as inf" in await user.json_parse(text="1e999")
    for depth in (100, 100_000):
        assert "64 levels" in await user.json_parse(text="[" * depth + "]" * depth)
    pretty = await user.json_stringify(value={"b": 1, "a": 2}, indent=1, sort_keys=True)
    assert pretty == '{\n "a": 2,\n "b": 1\n}'


async def test_yaml(user):
    text = "\ufeffbase: &b {on: no, day: 2024-01-15}\r\nuse: {<<: *b, 404: 12:30}\r\n---\r\n"
    base = {"on": "no", "day": "2024-01-15"}
    assert await user.value("yaml_parse", text=text) == {
        "base": base,
        "use": base | {"404": "12:30"},
    }
    assert await user.value("yaml_parse", text="a: 1\n---\nb: 2") == [{"a": 1}, {"b": 2}]
    assert "line 2, column 1" in await user.yaml_parse(text="a: 1\na: 2")
    assert "'1' occurs twice" in await user.yaml_parse(text="1: a\n'1': b")
    assert "python/object" in await user.yaml_parse(text="!!python/object/apply:os.getcwd []")
    written = await user.yaml_stringify(value={"z": "no", "a": ["one\ntwo\n", 1]})
    assert written == "z: 'no'\na:\n- |\n  one\n  two\n- 1\n"


@pytest.mark.sweep
async def test_yaml_cannot_grow_without_bound(user):
    for form in ("[*a{0}, *a{0}]", "{{<<: [*a{0}, *a{0}]}}"):
        lines = [f"a{n + 1}: &a{n + 1} {form.format(n)}" for n in range(40)]
        assert "aliases" in await user.yaml_parse(text="\n".join(["a0: &a0 {x: 1}", *lines]))
    assert "aliases" in await user.yaml_parse(text="&a [*a]")
    assert "64 levels" in await user.yaml_parse(text="[" * 100_000)
    with pytest.raises(TooLarge, match="the limit is"):  # more than a model could send
        STDLIB["yaml_parse"]("a" * 500_001)


async def test_regular_expressions(user):
    assert await user.value("regex_match", text="a1 B2", pattern=r"(?P<x>[A-Z])\d") == [
        {"match": "B2", "start": 3, "groups": ["B"], "named": {"x": "B"}}
    ]
    swapped = await user.regex_replace(
        text="a1 B2.", pattern=r"([a-z])(\d)", replacement=r"\2\1", ignore_case=True
    )
    assert swapped == "1a 2B."
    assert "not a valid" in await user.regex_match(text="a", pattern="(")
    assert "replacement is not" in await user.regex_replace(
        text="a", pattern="a", replacement=r"\3"
    )


async def test_regular_expressions_are_bounded(user):
    with mock.patch("prompt_objects.capabilities.stdlib.text.MAX_SECONDS", 0.1):
        assert "Stopped after" in await user.regex_match(text="a" * 99 + "b", pattern="(a|aa)+$")
    for pattern in ("((a{999}){999}){999}", "(" * 30 + "a" + ")+" * 30):
        assert "repeats too much" in await user.regex_match(text="a", pattern=pattern)
    assert "not a valid" in await user.regex_match(text="a", pattern="[" + r"\d" * 200)
    assert "Recursion" in await user.regex_match(text="a", pattern="(?R)")
    assert "too long" in await user.regex_match(text="a" * 50_000, pattern="(?=(.*))")
    assert "too long" in await user.regex_replace(
        text="a" * 9000, pattern="", replacement="b" * 5000
    )
    digests = r"[0-9a-f]{64} [0-9a-f]{64} (\d{1,3}\.){3}\d+"
    assert await user.regex_match(text="a", pattern=digests) == "[]"


async def test_text_hashes_and_random_values(user):
    assert await user.value("string_split", text=" a  b ") == ["a", "b"]
    assert await user.value("string_split", text="a,,b", separator=",", max_splits=1) == ["a", ",b"]
    assert (await user.hash_string(text="abc")).startswith("ba7816bf8f01cfea")
    assert await user.hash_string(text="abc", algorithm="md5") == "900150983cd24fb0d6963f7d28e17f72"
    assert uuid.UUID(await user.random_uuid()).version == 4
    assert re.fullmatch("[xy]{40}", await user.random_string(length=40, alphabet="xy"))
    assert await user.random_string() != await user.random_string()


async def test_current_time(project, model):
    async with using(project, model, clock=Clock(1_800_000_000)) as user:
        now = await user.value("current_time", timezone="asia/tokyo")
        assert (now["time"], now["weekday"]) == ("2027-01-15T17:00:00+09:00", "Friday")
        assert "'Europe/Paris'?" in await user.current_time(timezone="Europe/Pariss")


async def test_a_sleep_holds_no_worker_and_survives_a_restart(project, model):
    project.manifest(limits={"workers": 1})
    clock = Clock()
    async with using(project, model, clock=clock) as user:
        model.script(calls(call("sleep", seconds=86400), call("write_file", path="a", content="")))
        run = await user.env.submit("user", "Go.")
        await until(lambda: model.requests)
        assert await user.file_exists(path="a") == "false"
        assert not user.env.run(run.run_id).ended
    clock.advance(86401)
    async with using(project, model, clock=clock) as user:
        assert await user.finish(run) == "Slept for 86400 s."
    assert (project.workdir / "a").exists()
