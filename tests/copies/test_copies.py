"""The `env` commands that clone, archive, restore and delete."""

import json
import os

import pytest
from support.folders import files_below, git

from prompt_objects import Environment


@pytest.fixture
def team(command, home):
    command("env", "new", "team", "-t", "demo")
    command("data", "team", "note", "kept")
    return home / "environments/team"


def names(command):
    return [each["name"] for each in command("env", "ls", "--json").json["environments"]]


def values(command, name):
    return command("env", "info", name, "--json").json["counts"]["values"]


def test_a_clone_has_the_files_and_no_past(team, command):
    git(team, "commit", "--allow-empty", "-m", "Second")
    (team / "objects/new.md").write_text("Not committed yet.")
    command("env", "cp", "team", "twin")
    twin = command("env", "info", "twin", "--json").json
    assert (twin["counts"]["commits"], twin["counts"]["values"], twin["trusted"]) == (1, 0, True)
    assert files_below(team.parent / "twin/objects") == files_below(team / "objects")
    assert "already exists" in command("env", "clone", "twin", "team", expect=1).err
    assert values(command, "team") == 1


def test_archive_restore_and_delete(team, command):
    first = command("env", "archive", "team", "--json").json["name"]
    assert names(command) == []
    command("env", "create", "team")
    assert "--as" in command("env", "restore", first, expect=1).err
    second = command("env", "archive", "team", "--json").json["name"]
    assert command("env", "list", "--archived", "--json").json == {"archived": [first, second]}
    assert "more than once" in command("env", "delete", "team", "--permanent", expect=1).err
    assert "--permanent" in command("env", "delete", second, expect=1).err
    command("env", "delete", second, "--permanent")
    command("env", "restore", "team", "--as", "old")
    assert (names(command), values(command, "old")) == (["old"], 1)
    assert "name: old" in (team.parent / "old/manifest.yml").read_text()
    assert list((team.parents[1] / "archive").iterdir()) == []
    assert "not archived" in command("env", "delete", "old", "--permanent", expect=1).err


async def test_one_that_is_in_use_is_not_archived(team, command):
    async with Environment("team", background=True):
        assert "being served" in command("env", "archive", "team", expect=1).err
        command("env", "export", "team")
        command("env", "clone", "team", "twin")
    command("env", "archive", "team")


def test_nor_is_one_that_the_gem_serves(team, command):
    (team / "sessions.db").touch()
    (team / ".server").write_text(json.dumps({"pid": os.getpid()}))
    assert "being served" in command("env", "archive", "team", expect=1).err


def test_a_name_with_dots_reaches_nothing(team, command, home):
    (home / "archive").mkdir()
    command("env", "archive", command("env", "create", "old", "--json").json["name"])
    before = set(home.rglob("*"))
    for name in ("..", "../environments/team", "../out"):
        for words in (["create"], ["clone", "team"], ["restore", "old", "--as"]):
            assert "cannot name an environment" in command("env", *words, name, expect=1).err
        for words in (["archive"], ["restore"], ["delete", "--permanent"], ["default"]):
            assert "There is no" in command("env", *words, name, expect=1).err
    assert set(home.rglob("*")) == before
