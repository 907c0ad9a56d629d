"""A command that is still running may swap a path after a file primitive has checked it."""

import os
import subprocess
import sys

import pytest

from prompt_objects.capabilities.stdlib import paths

pytestmark = pytest.mark.anyio

SWAPPER = """
import contextlib, itertools, os, time
print(flush=True)
for turn in itertools.count():
    for spare in ("folder", "link"):
        while os.path.lexists(spare):
            with contextlib.suppress(OSError):  # A write made the folder while it was away.
                os.rename("box", f"made{turn}{spare}{time.time_ns()}")
            with contextlib.suppress(OSError):
                os.rename(spare, "box")
        time.sleep(0.0005)
        os.rename("box", spare)
"""


def picture(folder):
    return {each.name: each.read_text() for each in folder.iterdir()}


async def test_a_folder_that_keeps_turning_into_a_link(user, put, project, tmp_path):
    turns = range(5)
    (out := tmp_path / "out").mkdir()
    (out / "private-name").write_text("private")
    for name in (f"{kind}{turn}" for kind in "redm" for turn in turns):
        (out / name).write_text("private text")
        put(f"folder/{name}", "own text")
    (project.workdir / "link").symlink_to(out)
    before, results = picture(out), []
    command = [sys.executable, "-S", "-c", SWAPPER]
    with subprocess.Popen(command, cwd=project.workdir, stdout=subprocess.PIPE) as swapper:
        try:
            swapper.stdout.readline()
            for name, arguments in {
                "read_file": lambda n: {"path": f"box/r{n}"},
                "list_files": lambda n: {"path": "box" + "/" * n},
                "search_files": lambda n: {"pattern": "text", "limit": 100 + n},
                "write_file": lambda n: {"path": f"box/w{n}", "content": "new"},
                "edit_file": lambda n: {"path": f"box/e{n}", "old_text": "text", "new_text": "x"},
                "delete_file": lambda n: {"path": f"box/d{n}"},
                "move_file": lambda n: {"source": f"box/m{n}", "destination": f"taken{n}"},
            }.items():
                results += await user.all(name, map(arguments, turns))
            assert swapper.poll() is None
        finally:
            swapper.kill()
    assert [each for each in results if "private text" in each or "private-name" in each] == []
    assert picture(out) == before


async def test_a_swap_just_after_the_check_is_a_clear_error(user, put, tmp_path, monkeypatch):
    (out := tmp_path / "out").mkdir()
    (out / "a").write_text("private")
    swaps = {
        put("folder/a").parent: lambda path: path.symlink_to(out),
        put("file"): lambda path: path.symlink_to(out / "a"),
        put("pipe"): os.mkfifo,
    }
    regular_file = paths.regular_file

    def check_then_swap(ctx, path):
        real = regular_file(ctx, path)
        top = ctx.workdir / path.split("/")[0]
        top.rename(f"{top}.old")
        swaps[top](top)
        return real

    monkeypatch.setattr(paths, "regular_file", check_then_swap)
    for result in await user.all("read_file", [{"path": p} for p in ("folder/a", "file", "pipe")]):
        assert "was swapped for a link or a pipe while it was in use" in result
