"""The copies behind `repl --sandbox`."""

import pytest
from support.reading import CASE

from prompt_objects.app.admin.templates import template_path
from prompt_objects.core.errors import TooLarge
from prompt_objects.environment.copies.create import create_environment
from prompt_objects.environment.copies.trial import MAX_BYTES, Trial
from prompt_objects.environment.home import Home
from prompt_objects.environment.loading.cases import load_cases
from prompt_objects.environment.location import locate


@pytest.fixture(autouse=True)
def temporary_folder(tmp_path_factory, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path_factory.mktemp("copies")))


def trial_of(root, workdir):
    return Trial(Home(), locate(root, Home()), workdir)


def test_files_cannot_carry_a_definition_or_follow_a_link_out(project):
    project.object("clerk")
    project.write(".env", "KEY=1")
    (project.root / "link").symlink_to(project.workdir)
    trial = trial_of(project.root, project.root)
    assert [each.name for each in trial.workdir.iterdir()] == ["link"]
    (trial.workdir / "link").unlink()
    for path in ("primitives/tool.py", "link/outside.txt"):
        (trial.workdir / path).parent.mkdir()
        (trial.workdir / path).write_text("x")
    _, refused = trial.keep()
    assert [each.path for each in refused] == ["link/outside.txt", "primitives/tool.py"]
    assert not any(each.original.exists() for each in refused)


def test_deleted_binary_and_executable_files_are_kept_in_a_plain_folder(project, tmp_path):
    (agents := tmp_path / "agents").mkdir()
    (agents / "a.md").write_text("You are a.")
    (project.workdir / "gone.txt").write_text("x")
    trial = trial_of(agents, project.workdir)
    (trial.location.root / "b.md").write_text("You are b.")
    (trial.workdir / "gone.txt").unlink()
    (trial.workdir / "tool").write_bytes(b"\xff\xfe\xfd")
    (trial.workdir / "tool").chmod(0o755)
    assert "binary" in trial.differences()[-1].diff()
    trial.keep()
    trial.discard()
    assert sorted(each.name for each in agents.iterdir()) == ["a.md", "b.md"]
    assert [(f.name, f.stat().st_mode & 0o777) for f in project.workdir.iterdir()] == [
        ("tool", 0o755)
    ]
    assert not trial.location.sidecar.exists()


def test_a_working_directory_that_is_too_large_is_refused(project):
    with (project.workdir / "large").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(TooLarge, match="--dir"):
        trial_of(project.root, project.workdir)


def test_a_primitive_finds_the_files_that_its_environment_keeps(project):
    band = create_environment(Home(), "band", template_path("music"))
    trial = trial_of(band.root, project.workdir)
    assert (trial.location.root / "band.yml").read_text() == (band.root / "band.yml").read_text()
    assert trial.differences() == []


def test_cases_beside_a_plain_folder_hold_in_its_copy(project):
    project.object("reader")
    project.write("tests/reader.yml", CASE)
    (project.root / "manifest.yml").unlink()
    trial = trial_of(project.root, project.workdir)
    assert [each.path for each in load_cases(trial.location).cases] == ["../tests/reader.yml"]
    assert trial.differences() == []
