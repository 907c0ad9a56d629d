"""The diff and the undo from the command line and over HTTP."""

import pytest
from support.cli import prompt_objects
from support.mounting import serving

from prompt_objects.testing import call

pytestmark = pytest.mark.anyio


async def test_the_command_line(work, project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", secret := "sk-a-very-secret-key")
    work.put({"a.txt": f"{secret}\nold\n", "b.txt": "b\n"})
    run = await work.run(r"sed -i 's/old/\x1b[2Jnew/' a.txt; rm b.txt; seq 20000 > long")
    shown = prompt_objects("runs", project, run.run_id[:8]).out
    assert f"Changed 3 files in {work.folder}\n\nmodified a.txt  +1 -1\n" in shown
    assert " [secret OPENAI_API_KEY]\n-old\n+⟨U+001B⟩[2Jnew\n" in shown
    assert "added long  +20,000 -0\nThe diff is cut at 50,000 characters." in shown
    assert prompt_objects("runs", project, run.run_id, "--json").json["changes"]["count"] == 3

    def undo(*options, expect=0):
        return prompt_objects("undo", project, run.run_id[:8], *options, expect=expect)

    assert "Did you mean 'b.txt'?" in undo("b.text", expect=1).err
    assert undo("--dry-run", "--json").json["summary"] == "Would undo the changes to 3 files."
    work.put({"long": "mine"})
    done = undo(expect=1)
    assert done.out == (
        "restored  a.txt\n"
        "restored  b.txt\n"
        "conflict  long  It has been changed since.\n"
        "Undid the changes to 2 files, and left 1 conflict.\n"
    )
    assert "--force" in done.err
    assert undo("--redo").out.endswith("Redid the changes to 2 files.\n")
    assert not (work.folder / "b.txt").exists()

    (work.env.location.state / "checkpoints/store.db").write_text("Damaged. " * 100)
    assert "delete that folder" in undo(expect=1).err
    assert "user answered" in prompt_objects("runs", project, run.run_id).out


async def test_the_routes(work):
    async with serving(work.env.asgi_app(), "/api") as api:

        async def seen():
            changes = (await api.get(f"/threads/{run.thread_id}/changes")).json()["changes"]
            revisions.append((await api.get("/state")).json()["checkpoints"])
            return [(each["count"], each["state"]) for each in changes]

        run, revisions = await work.run(), []
        assert await seen() == []
        write = call("write_file", path="a", content="1\n")
        run = await work.run(write, thread_id=run.thread_id)
        assert await seen() == [(1, "applied")]
        [file] = (await api.get(f"/runs/{run.run_id}/changes")).json()["files"]
        assert file["diff"] == "@@ -0,0 +1 @@\n+1"
        assert (await api.post(f"/runs/{run.run_id}/undo")).json()["state"] == "undone"
        assert await seen() == [(1, "undone")]
        redo = f"/runs/{run.run_id}/redo"
        assert (await api.post(redo, json={"force": True})).status_code == 400
        assert (await api.post(redo, json={"paths": ["../\0"]})).status_code == 404
        assert (await api.post(redo)).json()["state"] == "applied"
        assert len({*revisions}) == 3
        assert (await api.post("/runs/nothing/undo")).status_code == 404
