import stat
import subprocess
import sys

import pytest
from support.folders import files_below, git, load, loader_of

from prompt_objects.app.admin.templates import template_path
from prompt_objects.core.errors import Conflict, InvalidInput, NotFound, StorageError
from prompt_objects.environment.closed import ClosedPaths
from prompt_objects.environment.copies.create import clone_environment, create_environment
from prompt_objects.environment.home import Home
from prompt_objects.environment.location import locate


def test_a_new_environment_is_a_clean_repository_and_the_first_is_the_default(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path))  # so there is no git identity
    first = create_environment(Home(), "first", template_path("demo"))
    create_environment(Home(), "second", None)
    first.journal.touch()
    first.save_secret("TOKEN", "abc")

    assert git(first.root, "log", "--format=%s") == "Create first"
    assert git(first.root, "status", "--porcelain") == ""
    assert load(first.root).manifest.name == "first"
    listed = [(each.name, each.object_count, each.is_default) for each in Home().environments()]
    assert listed == [("first", 3, True), ("second", 0, False)]
    Home().set_default("second")
    assert Home().default_environment == "second"


@pytest.mark.parametrize("name", ["", "..", "../up", "a/b", "_own", "-x", "two words", "x" * 65])
def test_a_bad_name_makes_nothing(home, name):
    with pytest.raises(InvalidInput, match="cannot name an environment"):
        create_environment(Home(), name, None)
    assert list(home.iterdir()) == []


def test_an_environment_is_never_overwritten():
    root = create_environment(Home(), "work", template_path("demo")).root
    before = files_below(root)
    with pytest.raises(Conflict, match="already exists"):
        create_environment(Home(), "work", template_path("basic"))
    assert files_below(root) == before


def test_without_git_the_error_says_so_and_nothing_is_left(home, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(StorageError, match="git is not installed"):
        create_environment(Home(), "work", template_path("demo"))
    assert list((home / "environments").iterdir()) == []


def test_one_broken_manifest_does_not_break_the_list():
    create_environment(Home(), "good", template_path("basic"))
    (create_environment(Home(), "bad", None).root / "manifest.yml").write_text("name: [")
    bad, good = Home().environments()
    assert "manifest.yml:1: This is not valid YAML" in bad.problem
    assert (good.problem, good.description[:10]) == (None, "One object")


def test_unknown_names_get_a_suggestion():
    create_environment(Home(), "project", None)
    with pytest.raises(NotFound, match="Did you mean 'project'"):
        locate("projcet", Home())
    with pytest.raises(NotFound, match="Did you mean 'project'"):
        Home().set_default("Project")
    with pytest.raises(NotFound, match="Did you mean 'developer'"):
        template_path("develop")


def test_settings_keep_what_a_person_wrote(home):
    (home / "config.yml").write_text("# mine\ntrusted_primitives: [a]  # kept\n")
    Home().save_model("ollama:qwen3:1.7b")
    assert Home().saved_model == "ollama:qwen3:1.7b"
    assert (home / "config.yml").read_text().startswith("# mine\ntrusted_primitives: [a]  # kept\n")


def test_saved_keys_are_private_and_a_variable_wins(home, monkeypatch):
    Home().save_variable("OPENAI_API_KEY", "saved: #1")
    Home().save_variable("GEMINI_API_KEY", "0123")
    monkeypatch.setenv("OPENAI_API_KEY", "")
    assert Home().variables()["OPENAI_API_KEY"] == "saved: #1"
    assert Home().variables()["GEMINI_API_KEY"] == "0123"
    monkeypatch.setenv("OPENAI_API_KEY", "set")
    assert Home().variables()["OPENAI_API_KEY"] == "set"
    assert stat.S_IMODE((home / "keys.yml").stat().st_mode) == 0o600


def test_a_broken_key_file_is_not_quoted(home):
    (home / "keys.yml").write_text("A: hidden-1\nA: hidden-2\n")
    with pytest.raises(InvalidInput, match=r"keys\.yml cannot be read") as raised:
        Home().variables()
    assert "hidden" not in str(raised.value)


def test_nothing_is_written_into_a_plain_folder(tmp_path, home):
    (tmp_path / "helper.md").write_text("Help.")
    (tmp_path / "README.md").write_text("About.")
    location = locate(tmp_path, Home())
    location.save_secret("TOKEN", "abc")

    assert list(load(tmp_path).objects) == ["helper"]
    assert sorted(each.name for each in tmp_path.iterdir()) == ["README.md", "helper.md"]
    assert location.plain and location.journal.is_relative_to(home)
    assert locate(str(tmp_path), Home()).secrets() == {"TOKEN": "abc"}


def test_a_project_and_its_objects_folder_are_one_environment(tmp_path):
    (tmp_path / "objects").mkdir()
    (tmp_path / "services").mkdir()
    (tmp_path / "services/billing.py").write_text("raise SystemExit('not ours')")
    plain = locate(tmp_path / "objects", Home())
    assert plain.plain and plain == locate(tmp_path, Home())

    plain.journal.touch()
    (tmp_path / "manifest.yml").write_text("limits: {depth: 2}")
    full = locate(tmp_path / "objects", Home())
    assert not full.plain and full == locate(tmp_path, Home())
    assert full.journal == plain.journal
    assert load(tmp_path / "objects").manifest.limits.depth == 2


def test_what_is_protected(home):
    other = create_environment(Home(), "other", None)
    own = create_environment(Home(), "own", None)

    def is_closed(path):
        return bool(ClosedPaths(own, Home()).owner_of(path))

    for name in ("objects/a.md", "primitives/a.py", "services/a.py", "journal.db-wal", ".state/x"):
        assert is_closed(own.root / name)
    assert all(map(is_closed, [home / "keys.yml", own.manifest, other.root / "objects/a.md"]))
    assert not is_closed(own.root / "files/notes.txt")


def test_listing_loads_no_heavy_library():
    script = (
        "import sys, prompt_objects.templates, prompt_objects.environment.location as location;"
        "location.Home().environments(); print('pydantic' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_processes_that_start_together_share_one_default_environment():
    script = (
        "from prompt_objects.environment.home import Home;"
        "from prompt_objects.app.admin.templates import default_environment;"
        "print(default_environment(Home()).root)"
    )
    started = [
        subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) for _ in range(4)
    ]
    [root] = {each.communicate()[0].decode().strip() for each in started}
    definitions = load(root)
    assert Home().names() == ["default"]
    assert list(definitions.objects) == ["assistant", "coordinator", "greeter", "reader"]
    assert definitions.manifest.default_po == "assistant"


@pytest.mark.parametrize(
    ("path", "named"),
    [
        ("manifest.yml", "manifest.yml"),
        ("tests/a.yml", "tests"),
        ("primitives/learned/f.py", "primitives"),
        ("skills/s/SKILL.md", "skills"),
    ],
)
def test_what_a_plain_folder_kept_is_reported_once_the_project_outgrows_it(project, path, named):
    project.object("a")
    loader = loader_of(project)
    assert loader.current().problems == ()
    project.write(f"objects/{path}", "")
    [problem] = loader.current().problems
    assert (problem.path, problem.severity) == (f"objects/{named}", "error")
    assert f"Move what it holds to {project.root / named}" in problem.message


def test_so_are_the_settings_that_the_home_folder_kept_for_it(project):
    project.object("a")
    (project.root / "manifest.yml").unlink()
    kept = locate(project.root, Home()).manifest
    kept.write_text("limits: {model_calls: 7}")
    assert load(project).problems == ()
    (project.root / "prompts").mkdir()
    [problem] = load(project).problems
    assert problem.path == str(kept) and "Move what it holds to" in problem.message


@pytest.mark.parametrize("place", ["manifest.yml", "objects/manifest.yml"])
def test_a_picked_model_stays_until_a_later_manifest_names_one(project, place):
    project.object("a")
    (project.root / "manifest.yml").unlink()
    kept = locate(project.root, Home()).manifest
    kept.write_text("model: ollama:picked")

    project.write(place, "limits: {model_calls: 7}")
    found = load(project)
    assert (found.manifest.model, found.manifest.limits.model_calls) == ("ollama:picked", 7)
    assert found.problems == ()

    project.write(place, "model: ollama:named")
    kept.write_text("model: ollama:picked\nlimits: {cost_usd: 1}")
    found = load(project)
    assert found.manifest.model == "ollama:named"
    assert [each.path for each in found.problems] == [str(kept)]


def test_a_plain_folders_prompts_do_not_become_objects_in_a_clone(project):
    (project.workdir / "prompts").mkdir()
    (project.workdir / "prompts/review.md").write_text("Review it.")
    (project.workdir / "a.md").write_text("You are a.")
    clone = load(clone_environment(Home(), locate(project.workdir, Home()), "copy").root)
    assert (list(clone.objects), list(clone.prompts)) == (["a"], ["review"])
