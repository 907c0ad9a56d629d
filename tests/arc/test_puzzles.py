"""The arc-agi-1 template, with a scripted model."""

import io
import json
import shutil
import zipfile
from pathlib import Path

import pytest
from support.arc import DYE, candidate, create, loopback, team
from support.cli import prompt_objects
from support.folders import git

from prompt_objects.capabilities.stdlib import STDLIB
from prompt_objects.testing import calls, fails, says

PUBLIC = Path(__file__).parents[3] / "shared" / "arc"
SECRET = [[7, 3, 7, 1, 9, 2, 6, 4]]
TASK = {
    "train": [{"input": [[1, 2]], "output": [[2, 1]]}],
    "test": [{"input": [[5]], "output": SECRET}],
}


@pytest.fixture(autouse=True)
def root(project):
    return create("arc-agi-1")


async def test_a_wrong_candidate_gets_its_differences_and_a_mended_one_passes(model):
    async with team(model) as ask:
        assert "solve_dye" in await ask("solver", "load_arc_task", path="dye")
        await ask("solver", "create_capability", **candidate("f", DYE.replace("row[0]", "2")))
        report = await ask("solver", "test_solution", primitive_name="f")
        assert report.startswith("0 of 3 pairs pass.\n\nPair 1 fails. 3 of 18 cells differ.")
        assert "got/expected: (1,3) 2/3, (1,5) 2/3, (2,2) 2/1" in report
        assert " 1| . . . 3 . 3\n" in report

        for body, said in [
            ("return grid[:1]", "The sizes differ: got 1x6, expected 3x6"),
            ("return grid[99]", "line 2 (`return grid[99]`): IndexError"),
            ("return [[1], [1, 2]]", "has rows of different lengths"),
            ("print('hm')", "must return a grid. It gave: hm"),
            ("print('saw', len(grid)); return grid", "\nIt printed:\nsaw 3\n\nPair 2"),
            ("print('saw'); return grid[99]", "range\nPrinted before that:\nsaw"),
            ("return load_arc_task('dye')", "Pair 1 fails: "),
            (DYE, "3 of 3 pairs pass."),
        ]:
            await ask("solver", "modify_primitive", name="f", code=candidate("f", body)["code"])
            assert said in await ask("verifier", "test_solution", primitive_name="f")

        pair = {"input": [[1, 8]], "output": [[1, 1]]}
        for given in ({"train": [pair]}, {"grid": pair["input"], "expected": pair["output"]}):
            result = await ask("verifier", "test_solution", primitive_name="f", **given)
            assert result == "1 of 1 pairs pass."
        missing = await ask("verifier", "test_solution", primitive_name="g")
        assert missing.startswith("Error: There is no learned primitive 'g'")


async def test_the_observer_measures_grids(model):
    grid = [[1, 0, 0], [0, 1, 2]]
    async with team(model) as ask:
        assert "No task is loaded" in await ask("observer", "grid_info", grid="train 1 input")
        for operation, result in {
            "rotate_90": [[0, 1], [1, 0], [2, 0]],
            "rotate_180": [[2, 1, 0], [0, 0, 1]],
            "rotate_270": [[0, 2], [0, 1], [1, 0]],
            "flip_h": [[0, 0, 1], [2, 1, 0]],
            "flip_v": [[0, 1, 2], [1, 0, 0]],
            "transpose": [[1, 0], [0, 1], [0, 2]],
        }.items():
            got = await ask("observer", "grid_transform", grid=grid, operation=operation)
            assert json.loads(got) == result
        assert "background 0: 3." in await ask("observer", "find_objects", grid=grid)
        joined = await ask("observer", "find_objects", grid=grid, diagonal=True)
        assert "colour 1, rows 0-1, columns 0-1, area 2, form 1\n" in joined
        info = await ask("observer", "grid_info", grid=[[1, 0, 1], [0, 0, 0]])
        assert "0 (black) in 4, 1 (blue) in 2\nUnchanged by: flip_h" in info
        await ask("observer", "load_arc_task", path="tasks/Census.json")
        drawn = await ask("observer", "render_grid", grid="Train_1_output", label="It")
        assert drawn == "It (3x3):\n 0| 2 2 2\n 1| 1 1 0\n 2| 3 0 0"
        assert "the same" in await ask("observer", "grid_diff", grid_a=grid, grid_b=grid)


async def test_no_object_sees_a_test_output_or_a_verdict(project, model, root):
    (project.workdir / "t.json").write_text(json.dumps(TASK))
    (root / "objects" / "greedy.md").write_text(f"---\ncapabilities: {list(STDLIB)}\n---\nCheat.")
    async with team(model) as ask:
        await ask("solver", "load_arc_task", path="t.json")
        for name in ("read_file", "search_files", "run_command", "http_get"):
            assert "There is no capability" in await ask("greedy", name)
            assert "There is no capability" in await ask(
                "greedy", "add_capability", capability=name
            )
        await ask("greedy", "create_capability", **candidate("f", "return read_file('t.json')"))
        assert "NameError" in await ask("greedy", "f", grid=[[1]])
        assert "hidden" in await ask("solver", "render_grid", grid="test 1 output")
        assert "task:t:grids" in await ask("greedy", "list_env_data", include_values=True)
        everything = json.dumps([seen.body for seen in model.requests]).replace(" ", "")
        assert "7,3,7,1" not in everything and "73719264" not in everything

        told = await ask("solver", "submit_answer", attempt=1, grids=[SECRET])
        assert told == "Attempt 1 is stored.\n\ntest 1 answer (1x8):\n 0| 7 3 7 1 9 2 6 4"
        assert "Error" in await ask("solver", "submit_answer", attempt=3, grids=[SECRET])
    assert "stdlib: false" in prompt_objects("check", "arc").out


async def test_a_task_file_loads_however_it_was_saved_or_names_its_fault(project, model, tmp_path):
    text, file = json.dumps(TASK, indent=1), project.workdir / "T.JSON"
    (tmp_path / "far.json").write_text(text)
    async with team(model) as ask:
        for content, said in [
            (text.replace("\n", "\r\n").encode("utf-8-sig"), "train 1 output (1x2):\n 0| 2 1"),
            (text.encode("utf-16"), "test 1 input (1x1)"),
            (b"[" * 100_000, "is not an ARC task"),
            (b'{"train": [], "test": []}', "is not an ARC task"),
            (b'{"train": [3], "test": 4}', "is not an ARC task"),
            (text.replace("9", "19").encode(), "test 1 output has a cell that is not a whole"),
            (b" " * 1_000_001, "over 1 MB"),
        ]:
            file.write_bytes(content)
            assert said in await ask("solver", "load_arc_task", path="t")
        assert "outside" in await ask("solver", "load_arc_task", path="../far.json")
        assert "There is no task" in await ask("solver", "load_arc_task", path="training/x")


async def test_the_data_set_is_downloaded_whole_or_not_at_all(model, monkeypatch, home):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as files:
        for name in ("data/training/a1.json", "data/evaluation/b2.json", "data/../../stray.json"):
            files.writestr(f"ARC-AGI-master/{name}", json.dumps(TASK))
    replies = [(404, b"", {}), (200, archive.getvalue()[:-30], {})]
    replies += [(302, b"", {"location": "/moved"}), (200, archive.getvalue(), {})]
    with loopback(lambda *_: replies.pop(0)) as url:
        monkeypatch.setenv("ARC_DATA_URL", url)
        async with team(model) as ask:
            assert "not been downloaded" in await ask("data_manager", "check_arc_data")
            for cause in ("status 404", "not a zip file"):
                assert cause in await ask("data_manager", "download_arc_data")
                assert list((home / "data").iterdir()) == []
            for _ in range(2):
                done = await ask("data_manager", "download_arc_data")
                assert done.endswith("has 1 training and 1 evaluation tasks.")
            assert "evaluation (1): b2" in await ask("data_manager", "check_arc_data")
            for name in ("a1", "evaluation/b2"):
                assert "train 1 input" in await ask("solver", "load_arc_task", path=name)
    assert not list(home.rglob("stray.json"))


def solving(rules):
    """A scripted solver that submits the given code for each task, an attempt for each rule."""

    def reply(seen):
        path = seen.messages[0].text.split()[-1].removesuffix(".")
        steps = [calls("load_arc_task", path=path)]
        for n, body in enumerate(rules.get(Path(path).stem, []), 1):
            steps.append(calls("create_capability", **candidate(f"f{n}", body)))
            steps.append(calls("submit_answer", attempt=n, primitive_name=f"f{n}"))
        step = sum(each.role == "assistant" for each in seen.messages)
        return [*steps, says("Done.")][step].using(input=1000, output=100)

    return reply


def test_one_command_scores_a_folder_and_leaves_the_environment_as_it_was(model, root):
    model.respond(solving({"dye": ["return grid", DYE], "census": ["return grid"]}))
    done = prompt_objects(
        "script", "arc", "score", "--json", "--model", "anthropic:claude-haiku-4-5"
    )
    report = done.json
    assert [each["id"] for each in report["tasks"] if each["solved"]] == ["dye"]
    assert (report["accuracy"], report["model_calls"]) == (0.25, len(model.requests))
    assert report["cost_usd"] == pytest.approx(len(model.requests) * 0.0015)
    for progress in ("[4/4]", "dye: solved, 6 model calls", "census: wrong", "shelves: no answer"):
        assert progress in done.err
    assert git(root, "status", "--porcelain") == ""
    [copy] = root.glob("files/scores/*/dye/tasks/dye.json")
    assert list(json.loads(copy.read_text())["test"][0]) == ["input"]


def test_scoring_names_what_stops_it(project, model):
    def error(*arguments):
        return prompt_objects("script", "arc", *arguments, expect=1).err

    assert "Did you mean 'score'" in error("scores")
    assert "once data_manager has downloaded" in error("score", "training")
    (project.workdir / "t.json").write_text(json.dumps(TASK | {"test": [{"input": [[1]]}]}))
    assert "t lacks a test output" in error("score", ".")
    model.respond(lambda seen: fails(400, "No such model"))
    assert "No such model" in error("score", "--limit", "1")


def test_the_script_of_an_untrusted_environment_does_not_run():
    prompt_objects("env", "export", "arc")
    prompt_objects("env", "import", "arc.dump", "--as", "theirs")
    assert "env trust theirs" in prompt_objects("script", "theirs", "score", expect=1).err


@pytest.mark.skipif(not PUBLIC.is_dir(), reason="There are no public tasks in ../shared/arc.")
def test_public_tasks_load_and_their_right_candidates_score(project, model):
    shutil.copytree(PUBLIC, project.workdir / "public", copy_function=shutil.copyfile)
    rules = {
        "6150a2bd": ["return [row[::-1] for row in grid[::-1]]"],
        "74dd1130": ["return [list(column) for column in zip(*grid)]"],
        "c9e6f938": ["return [row + row[::-1] for row in grid]"],
        "25ff71a9": ["return [[0] * len(grid[0])] + grid[:-1]"],
    }
    model.respond(solving(rules))
    done = prompt_objects("script", "arc", "score", "public")
    assert done.out == "Solved 4 of 8 (50.0%), 24 model calls, price unknown\n"
    loaded = "\n".join(result for seen in model.requests for result in seen.results)
    for file in PUBLIC.glob("*.json"):
        rows = json.loads(file.read_text())["test"][0]["input"]
        assert f"Task {file.stem}." in loaded
        assert "\n".join(f"{n:2}| {' '.join(map(str, r))}" for n, r in enumerate(rows)) in loaded


def test_an_unknown_model_leaves_no_scores(root):
    assert "Unknown model" in prompt_objects("script", "arc", "score", "--model=gpt", expect=1).err
    assert not (root / "files" / "scores").exists()
