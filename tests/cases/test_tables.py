"""Tables as cases: reading them, scoring on them, and keeping objects away from them."""

import io
import json
from datetime import datetime

import pytest
from openpyxl import Workbook
from support.cli import prompt_objects
from support.folders import files_below
from support.growing import result_of
from support.server import Server
from support.waiting import wait_until

from prompt_objects import PromptObjectsError
from prompt_objects.app.admin.templates import template_path
from prompt_objects.core.definitions import PromptObject
from prompt_objects.core.scores import Score
from prompt_objects.environment.copies.create import create_environment
from prompt_objects.environment.home import Home
from prompt_objects.environment.loading.cases import load_cases
from prompt_objects.environment.loading.tables import load_table
from prompt_objects.environment.location import locate
from prompt_objects.features.evals import score_log
from prompt_objects.testing import fails, says

FIELDS = {"kind": {"enum": ["bug", "how_to"]}, "size": {"type": "integer"}}
SORTER = PromptObject("sorter", "", "", "", "", output_schema={"properties": FIELDS})
CLEAN = 'text,kind,size\n"Café, shut\nagain",bug,3\n2024-01-02,how_to,10\n'
POINTER = "object: sorter\nexamples: {file: data/t.csv, input: text, expect: kind}\n"


def workbook(*rows):
    book, saved = Workbook(), io.BytesIO()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Tickets")
    for row in rows:
        sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def read(folder, data, input="text", expect=("kind", "size")):
    (file := folder / "table").write_bytes(data.encode() if isinstance(data, str) else data)
    return load_table(file, SORTER, input, expect)


@pytest.fixture
def sorter(project, model, monkeypatch):
    """It takes everything for a bug, unless its prompt speaks of questions."""
    monkeypatch.setenv("PROMPT_OBJECTS_MODEL", "ollama:scripted")
    project.object("sorter")
    rows = [f"Why {n}?,question\n" for n in range(6)] + ["Crash,bug\n", "Hang,BUG\n", "Hm,\n"]
    project.write("tests/data/t.csv", "text,kind\n" + "".join(rows))

    def reply(seen):
        return says("Question." if "questions" in seen.system and "?" in seen.last.text else "bug")

    model.respond(reply)
    return project


def test_a_table_reads_the_same_however_it_was_saved(tmp_path):
    clean = read(tmp_path, CLEAN)
    assert [(each.line, each.case.message, each.case.expect.fields) for each in clean.cases] == [
        (2, "Café, shut\nagain", {"kind": "bug", "size": 3}),
        (3, "2024-01-02", {"kind": "how_to", "size": 10}),
    ]
    first = {"Text": "Café, shut\r\nagain", "kind": "bug", "size": 3}
    records = [first, {"size": 10.0, "KIND": "how_to", "text": "2024-01-02"}]
    titled = 'Tickets, 2024\n\n Text ;KIND;Size;\n"Café, shut\nagain"; Bug ;3;\n;;;\n'
    for saved in (
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        'size\ttext\tkind\n3\t"Café, shut\nagain"\tbug\n10\t2024-01-02\thow_to'.encode("utf-16"),
        titled + "2024-01-02;How to.;10,0;A remark\n",
        "\n\n".join(map(json.dumps, records)),
        json.dumps(records, indent=2),
        workbook(
            *(["Tickets"], [], [None, "Text", "Kind", "Size"]),
            *([None, "Café, shut_x000D_\nagain", "BUG", 3.0], []),
            [None, datetime(2024, 1, 2), "how-to", "10"],
        ),
    ):
        table = read(tmp_path, saved)
        assert [each.version for each in table.cases] == [each.version for each in clean.cases]
        assert table.warnings == []


def test_what_is_wrong_with_a_table_is_told_by_row(tmp_path):
    rows = "a,bug,1\nb,,1\nc,bgu,x\n A,how_to,1\n,bug,1\nd, e,bug,1\n"
    table = read(tmp_path, "text,kind,size\n" + rows)
    assert [each.line for each in table.cases] == [2, 3, 5]
    assert sorted(each.message[:44] for each in table.warnings) == [
        "Row 3 has no kind, so that is not scored.",
        "Row 4 has a kind that sorter cannot give, so",
        "Row 4 has a size that sorter cannot give, so",
        "Row 5 repeats row 2 with another kind: 'how_",
        "Row 6 has no text, so it is left out.",
        "Row 7 has more cells than the header, so it ",
    ]
    for data, columns, cause in (
        ("A title;\nText;Kind\na;bug", ("txt", ["kin"]), "no column 'kin'.* are: Text, Kind."),
        (CLEAN, (None, ["kind"]), "--input.* are: text, kind, size."),
        ("text,type\na,bug", ("text", ["type"]), "no field 'type'.* kind, size."),
        ("text,kind,Kind\na,bug,bug", ("text", ["kind"]), "Several columns"),
        (CLEAN + '"open,bug,1\nb,bug,1\n', (), "Row 4 has a quote"),
        ('{"text": "a"}\n\n{"text": }', (), "Row 3 is not JSON"),
        ("text,kind,size\n" + "a,bug,1\n" * 20_001, (), "limit of 20,000 rows"),
        (workbook(["text"])[:500], (), "damaged"),
        ("text,kind,size\n", (), "no row to score"),
    ):
        with pytest.raises(PromptObjectsError, match=cause):
            read(tmp_path, data, *columns)


def test_the_report_has_the_score_its_labels_and_the_change(sorter, model):
    sorter.manifest(limits={"model_calls": 2})  # A table brings its own budget.
    command = ("test", sorter, "sorter", "--examples", sorter.root / "tests/data/t.csv")
    command += ("--input", "text", "--expect", "kind")
    out = " ".join(prompt_objects(*command, expect=1).out.split())
    assert out.count("FAIL") == 5 and "1 more failed" in out and "Row 10 has no kind" in out
    assert "bug 2 of 2 (100%) question 0 of 6 (0%) TIMES EXPECTED GIVEN 6 question bug" in out
    assert out.endswith("sorter on t.csv: 2 of 8 (25%; 95% interval 7% to 59%)")

    sorter.object("sorter", body="Mind questions.")
    [scored] = prompt_objects(*command, "--json").json["scores"]
    assert (scored["score"]["passed"], scored["model_calls"], scored["confusions"]) == (8, 8, [])
    assert scored["change"]["summary"] == (
        "from 2 of 8 (25%) to 8 of 8 (100%), with 6 mended and 0 broken. "
        "That is unlikely to be chance."
    )

    model.script(says("question"), when="questions")
    sorter.write("tests/data/t.csv", "text,kind\nCrash,bug\n")
    out = prompt_objects(*command, "--min-score", "0.5", expect=1).out
    assert "0 mended and 1 broken. That could be chance.\n0 of 1 (0%) is below" in out


@pytest.mark.sweep
async def test_a_failing_provider_is_not_asked_for_every_row(sorter, model):
    file = sorter.write("big.csv", "text,kind\n" + "".join(f"{n},bug\n" for n in range(500)))
    model.respond(lambda _: fails(401, "Wrong key"))
    async with sorter.open() as env:
        report = await env.cases.test("sorter", examples=file, expect="kind", min_score=0)
        assert score_log.ScoreLog(env.host).of("sorter") == []
    assert not report.ok and report.scores[0].errors == 500 and len(model.requests) < 40


async def test_a_check_reuses_the_rows_of_a_test_and_the_log_is_bounded(sorter, model, monkeypatch):
    monkeypatch.setattr(score_log, "KEPT_SCORES", 2)
    sorter.write("tests/sorter.yml", POINTER)
    async with sorter.open() as env:
        log, po = score_log.ScoreLog(env.host), env.registry.object("sorter")
        for label in ("oldest", "older"):
            await log.add(po, model="m", rows="", label=label, score=Score())
        assert (await env.cases.test(min_score=0.25)).ok
        assert [(each.label, each.score.total) for each in log.of("sorter")] == [
            ("t.csv", 8),
            ("older", 0),
        ]
        verdict = await env.cases.check(po.path, po.source + "Mind questions.")
    assert verdict.passed == 8 and len(model.requests) == 8 + 8


@pytest.mark.sweep
def test_a_case_file_with_a_table_is_listed_run_extended_and_exported(sorter, tmp_path):
    file, path = sorter.write("tests/sorter.yml", POINTER), "/prompt_objects/sorter/cases"
    with Server(sorter) as server:
        [table] = server.post(f"{path}/run", only=server.get(path)["tables"][0]["id"])["tables"]
        wait_until(lambda: not server.get(path)["running"])
        assert server.http.patch(f"/api{path}", json={"new": "message: Hi"}).is_success
        server.post(f"/runs/{server.send('sorter', 'Hello')['run_id']}/pin")
        listed = server.get(path)
        assert [(each["name"], each["path"]) for each in listed["cases"]] == [
            ("Hi", "tests/sorter.yml"),
            ("Hello", "tests/sorter.yml"),
        ]
        result = listed["tables"][0]["result"]
        assert (table["rows"], result["report"]["failed_examples"]) == (8, 6)
        assert result["rows"] == table["version"] and file.read_text().startswith(POINTER)

        (outside := tmp_path / "outside.csv").write_text("text,kind\nCrash,bug\n")
        (sorter.root / "tests/link.csv").symlink_to(outside)
        for written in ("../../outside.csv", str(outside), "link.csv", "gone.csv"):
            new = POINTER.replace("data/t.csv", written)
            change = {"path": "tests/new.yml", "whole": True, "new": new}
            [problem] = server.post(f"{path}/validate", **change)["problems"]
            assert problem["line"] == 2 and "no table" in problem["message"]
        body = {"subject": "sorter", "expect": ["kind"]}
        refused = server.http.post("/api/test", json=body | {"examples": str(outside)})
        assert refused.status_code == 404
        sorter.write("one.csv", outside.read_text())
        assert server.post("/test", **body, examples="one.csv")["ok"]
    assert "tests/data/t.csv:10" in prompt_objects("check", sorter).out
    prompt_objects("env", "export", sorter, "--output", tmp_path / "copy.poenv")
    prompt_objects("env", "import", tmp_path / "copy.poenv", "--as", "copy")
    assert len(load_cases(locate("copy", Home())).cases) == 10


async def test_no_file_primitive_reaches_a_table(sorter, model):
    sorter.object("dev", "read_file", "write_file", "move_file", "search_files")
    sorter.write("tests/other.csv", "Why not?")
    async with sorter.open(workdir=sorter.root) as env:

        async def do(capability, /, **arguments):
            return await result_of(env, model, "dev", capability, **arguments)

        for text in (POINTER, POINTER + "cases: [{"):
            sorter.write("tests/sorter.yml", text)
            before = files_below(sorter.root / "tests")
            for refused in (
                await do("read_file", path="tests/data/t.csv"),
                await do("write_file", path="tests/data/t.csv", content=""),
                await do("move_file", source="tests/data", destination="open"),
            ):
                assert refused.startswith("Error"), refused
            assert files_below(sorter.root / "tests") == before
        found = await do("search_files", pattern="Why")
    assert "Why not?" in found and "Why 1?" not in found


def test_the_triage_template_has_a_table_whose_every_row_counts():
    create_environment(Home(), "triage", template_path("triage"))
    suite = load_cases(locate("triage", Home()))
    assert (suite.broken, suite.warnings) == ({}, [])
    assert sum(each.is_row and len(each.case.expect.fields) == 2 for each in suite.cases) == 60
