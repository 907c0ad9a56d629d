import json
import textwrap

import psutil
import pytest
from support.calling import is_running, learn, using
from support.cli import finish, prompt_objects, start
from support.waiting import until

from prompt_objects.capabilities.sandbox import check_source
from prompt_objects.capabilities.sandbox.program import Program
from prompt_objects.testing import calls, says

pytestmark = pytest.mark.anyio


@pytest.fixture
def run(project, model):
    """The result of a learned primitive `f`, whose caller holds the named capabilities too."""

    async def run(source, *capabilities, **arguments):
        learn(project, "f", source)
        async with using(project, model, "f", *capabilities) as user:
            return await user.call("f", **arguments)

    return run


async def test_arguments_are_checked_and_values_come_back_as_json(run):
    source = """
        import datetime
        from dataclasses import dataclass

        @dataclass
        class Sum:
            total: int

        def f(numbers: list[int], start: int = 10):
            print("adding")
            return [Sum(sum(numbers, start)), {(1, 2): datetime.date(2024, 1, 2)}]
    """
    result = await run(source, numbers=[1, 2], start=None)
    assert json.loads(result) == [{"total": 13}, {"[1, 2]": "2024-01-02"}]
    assert "numbers.0: 'a' is not of type 'integer'" in await run(source, numbers=["a"])
    assert "f takes numbers, start" in await run(source, numbers=[], other=1)


async def test_what_is_printed_stands_in_for_a_result(run, capfd):
    assert await run("def f():\n    print('hello')") == "hello\n"
    assert capfd.readouterr().out == ""


async def test_an_error_has_its_line(run):
    result = await run("def g(n):\n    return 1 / n\ndef f():\n    return g(0)")
    assert result == "Error: f, line 2 (`return 1 / n`): ZeroDivisionError: division by zero"


async def test_capabilities_are_plain_functions(run, project):
    source = """
        async def f():
            write_file("a", content="one")
            await write_file(path="b", content="two")
            read = read_file
            found = [read("a"), await read_file("b")]
            try:
                await read_file("missing")
            except RuntimeError as error:
                return [*found, str(error)]
    """
    one, two, error = json.loads(await run(source, "read_file", "write_file"))
    assert (one, two) == ("one", "two")
    assert error.startswith("There is no missing")
    assert "TypeError: read_file takes (path," in await run(
        "def f():\n    read_file('a', path='b')", "read_file"
    )


async def test_code_reaches_only_what_its_caller_may(run, project, tmp_path):
    result = await run("def f():\n    write_file('a', 'x')", "read_file")
    assert "line 2" in result
    assert "nor a capability that user holds" in result
    assert "outside the working" in await run("def f():\n    write_file('../a', 'x')", "write_file")
    assert not list(tmp_path.glob("**/a"))


async def test_code_has_no_files_or_variables_of_its_own(run, project):
    (file := project.workdir / "a").write_text("private")
    assert "PermissionError" in await run(f"def f():\n    return open({str(file)!r}).read()")
    assert "not supported" in await run("import os\ndef f():\n    return os.getenv('PATH')")


async def test_a_source_that_looked_closed_stays_closed(run, project):
    source = "if False:\n    write_file = None\ndef f():\n    write_file('a', 'x')"
    assert (await run(source, "write_file")).startswith("Error")
    assert not (project.workdir / "a").exists()


async def test_code_reads_a_whole_file_or_fails(run, project):
    source = "def f():\n    return len(read_file('a').splitlines())"
    for content, expected in {
        "x\n" * 200_000: "200000",
        "x" * 5_000_001: "too long",
        "\0": "binary",
    }.items():
        (project.workdir / "a").write_text(content)
        assert expected in await run(source, "read_file")


async def test_time_is_limited(run, monkeypatch):
    monkeypatch.setattr("prompt_objects.capabilities.sandbox.interpreter.MAX_SECONDS", 0.3)
    source = """
        def f():
            while True:
                try:
                    while True: pass
                except BaseException: pass
    """
    assert "may compute for" in await run(source)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("a = []\n    while True: a.append('x' * 1_000_000)", "may use 128 MB"),
        ("return 'x' * 10**11", "may use 128 MB"),
        ("print('x' * 2_000_000)", "print 1 MB"),
        ("return 'x' * 6_000_000", "Pass on less"),
        ("a = [1]\n    for _ in range(50): a = [a, a]\n    return a", "Pass on less"),
        ("return f()", "RecursionError"),
    ],
)
@pytest.mark.sweep
async def test_memory_and_output_are_limited(run, body, cause):
    assert cause in await run(f"def f():\n    {body}")


async def test_calls_are_limited(run, project, monkeypatch):
    monkeypatch.setattr("prompt_objects.capabilities.sandbox.run.MAX_HOST_CALLS", 5)
    result = await run("def f():\n    for n in range(9): write_file(str(n), '')", "write_file")
    assert "5 times" in result
    assert len(list(project.workdir.iterdir())) == 5
    learn(project, "g", "def g():\n    return f()")
    assert "each other 8 deep" in await run("def f():\n    return g()", "g")


async def test_a_cancel_ends_the_interpreter(project, model):
    def interpreters():
        return [each.pid for each in psutil.Process().children() if each.name() == "monty"]

    learn(project, "f", "def f():\n    while True: pass")
    async with using(project, model, "f") as user:
        run = await user.start("f")
        [pid] = await until(interpreters)
        assert psutil.Process(pid).environ() == {}
        await user.env.cancel(run.run_id)
        await until(lambda: not is_running(pid))


@pytest.mark.parametrize("awaited", ["", "await "])
async def test_a_wait_for_approval_survives_a_restart(project, model, awaited):
    source = f"""
        import html, json, random

        async def f():
            chosen = str(random.random())
            write_file("chosen", chosen)
            print("before")
            later = (run_command(line) for line in ["echo once >> log", "echo unread >> log"])
            first = {'await run_command("echo once >> log")' if awaited else "next(later)"}
            try:
                {awaited}run_command("echo never >> log")
            except RuntimeError as error:
                is_same = chosen == read_file("chosen")
                print(json.dumps([is_same, html.unescape("&#32;") + first, str(error)]))
    """
    learn(project, "f", source)
    async with using(project, model, "f", "read_file", "write_file", "run_command") as user:
        run = await user.env.wait((await user.start("f")).run_id)
    [first] = run.requests
    assert first.detail == "echo once >> log"
    prompt_objects("respond", project, first.id, "approve", expect=3)
    async with using(project, model, "f", "read_file", "write_file", "run_command") as user:
        [second] = await user.env.requests()
        await user.env.respond(second.id, "Not that one.")
        printed = await user.finish(run, past=None)
    assert printed.startswith("before\n")
    is_same, output, refusal = json.loads(printed.removeprefix("before"))
    assert (is_same, output) == (True, " Exit code 0\n")
    assert "Not that one." in refusal
    assert (project.workdir / "log").read_text() == "once\n"


async def test_code_can_sleep_and_delegate(run, project, model):
    project.object("poet")
    model.script(says("A verse."), when="You are poet")
    source = "def f():\n    sleep(0.01)\n    return poet('Write.').upper()"
    assert await run(source, "sleep", "poet") == "A VERSE."


@pytest.mark.process
async def test_a_call_that_was_cut_off_is_not_replayed(project, model):
    project.manifest(allow=["run_command"])
    project.object("user", "f", "run_command")
    source = (
        "def f():\n    run_command('echo once >> log')\n    run_command('touch cut; sleep 100')"
    )
    learn(project, "f", source)
    model.script(calls("f"))
    process = start("message", project, "user", "Go.")
    try:
        await until((project.workdir / "cut").exists)
    finally:
        process.kill()
        finish(process, expect=None)
    async with using(project, model, "f", "run_command", background=True):
        await until(lambda: len(model.requests) == 2)
    assert "outcome unknown" in model.requests[-1].results[0]
    assert (project.workdir / "log").read_text() == "once\n"


async def test_an_error_in_rewritten_code_has_the_authors_line_and_what_was_printed(run):
    source = """
        # A comment, which the code that runs does not have.

        def f():
            print("é", {1}, sep="")
            rows = (
                ("é", any(x for x in "a"),
                 {}[row])
                for row in zip("ab")
            )
            return rows
    """
    error, *printed = (await run(source)).splitlines()
    assert error.startswith("Error: f, line 7 (`{}[row])`): KeyError")
    assert printed == ["Printed before that:", "é{1}"]


async def test_lazy_code_calls_capabilities_only_as_far_as_it_is_read(run, project):
    source = """
        import csv, itertools, statistics

        def put(name):
            write_file(name, "1")
            return name

        def reads():
            return (read_file(name) for name in ["a1", "b1"])

        def f():
            any(put(name) for name in ["a1", "a2"])
            "b1" in (put(name) for name in ["b1", "b2"])
            next(map(put, ["c1", "c2"]))
            list(itertools.islice((put(f"d{n}") for n in itertools.count(1)), 1))
            for _ in itertools.chain.from_iterable(put(name) for name in ["e1", "e2"]):
                break
            a, b = reads()
            found = []
            found.extend(reads())
            return [
                "".join(reads()), a + b, sum(map(int, reads())), dict(zip("xy", reads())),
                statistics.mean(int(n) for n in reads()), list(csv.reader(reads())), [*reads()],
                all(reads()), found, {"lazy": enumerate(reads())},
            ]
    """
    ones, pairs = ["1", "1"], [[0, "1"], [1, "1"]]
    assert json.loads(await run(source, "read_file", "write_file")) == [
        *("11", "11", 2, {"x": "1", "y": "1"}, 1, [["1"], ["1"]], ones, True, ones),
        {"lazy": pairs},
    ]
    assert sorted(each.name for each in project.workdir.iterdir()) == ["a1", "b1", "c1", "d1", "e1"]


async def test_csv_and_itertools_read_no_further_than_they_need(run, project):
    (project.workdir / "rows").write_text("a,b\n1,2\n")
    source = """
        import csv, itertools

        def tidy(line, max=None):
            return line.strip()

        def f():
            lines = (tidy(line) for line in read_file("rows").splitlines())
            sums = itertools.accumulate(n for n in itertools.count(5))
            longest = max(len(read_file(name)) for name in ["rows"])
            return [next(csv.reader(lines)), list(lines), next(sums), longest]
    """
    await check_source("f", textwrap.dedent(source))
    assert json.loads(await run(source, "read_file")) == [["a", "b"], ["1,2"], 5, 8]


async def test_the_truth_of_an_element_without_children_is_an_error(run):
    source = """
        from xml.etree.ElementTree import fromstring

        def f():
            root = fromstring("<a><b>text</b></a>")
            leaf = root.find("b")
            results = [bool(root), root.find("c") or 0, leaf is not None]
            for test in (
                lambda: leaf or 1, lambda: not leaf, lambda: 1 if leaf else 0, lambda: bool(leaf),
                lambda: [e for e in root if e], lambda: any(root), lambda: all(e for e in root),
                lambda: list(filter(None, root)),
            ):
                try:
                    test()
                except TypeError as error:
                    results.append("is not None" in str(error))
            return results
    """
    assert json.loads(await run(source)) == [True, 0, True, *[True] * 8]


async def test_stored_code_that_counts_on_lists_still_runs(run):
    source = """
        import json

        def f():
            columns = zip([1, 2], [3, 4])
            return [len(columns), columns[-1], columns, json.dumps({"a": reversed([1, 2])})]
    """
    assert json.loads(await run(source)) == [2, [2, 4], [[1, 3], [2, 4]], '{"a": [2, 1]}']


async def test_hosted_functions_are_bounded_and_say_what_to_do(run):
    source = """
        import html, textwrap
        import xml.etree.ElementTree as ET
        from datetime import datetime
        from timezones import in_zone

        def f():
            summer = in_zone(datetime(2024, 7, 1, 12), "Europe/Paris")
            results = [summer.isoformat(), in_zone(summer, "America/New_York").strftime("%H %Z")]
            for attempt in (
                lambda: in_zone(summer, "Paris"),
                lambda: html.unescape("&" * 2_000_001),
                lambda: textwrap.wrap(" a", 1, initial_indent="  "),
                lambda: ET.fromstring('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'),
                lambda: ET.fromstring("<a/>").find("b[1]"),
            ):
                try:
                    attempt()
                except Exception as error:
                    results.append(str(error))
            print(*results, sep="|")
            sorted(["&"], key=html.unescape)
    """
    result = await run(source)
    for words in (
        *("line 21", "Compute the values first", "2024-07-01T12:00:00+02:00|06 EDT|"),
        *("No time zone", "Give it less", "shorter than the width", "no entities", "in a loop."),
    ):
        assert words in result


@pytest.mark.parametrize("method", ["findall", "finditer", "fullmatch"])
async def test_a_pattern_that_is_given_a_position_says_what_to_do(run, method):
    source = f"import re\ndef f(): return re.compile('a').{method}('aa', 1)"
    assert "Slice the text" in await run(source)


async def test_a_snapshot_of_code_that_was_not_rewritten_resumes(project, model, monkeypatch):
    source = """
        def f():

            run_command("true")
            return [x for x in zip("a")][1]
    """
    learn(project, "f", source)
    with monkeypatch.context() as patch:
        patch.setattr(
            "prompt_objects.capabilities.sandbox.run.program",
            lambda source, call: Program(source, f"{source}\n\n{call}"),
        )
        async with using(project, model, "f", "run_command") as user:
            run = await user.env.wait((await user.start("f")).run_id)
    async with using(project, model, "f", "run_command") as user:
        await user.env.respond(run.requests[0].id, "approve")
        assert "line 4 (`return [x for x in zip(" in await user.finish(run, past=None)
