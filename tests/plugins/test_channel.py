"""A plug-in's channel, as the docs show one."""

from support.pages import blocks
from support.waiting import until

from prompt_objects.testing import says


async def test_the_documented_channel_is_answered(project, model, install, tmp_path):
    [source] = [each.text for each in blocks("docs/guides/plugins.md") if "(Channel)" in each.text]
    install("folder", source)
    install("half", "class Half(Channel):\n    name = 'half'")
    for name in ("in", "out"):
        (tmp_path / name).mkdir()
    (tmp_path / "in" / "ann.txt").write_text("Hello")
    entry = {"to": "assistant", "path": str(tmp_path), "owners": ["ann"]}
    project.manifest(plugins=["folder", "half"], channels={"folder": entry})
    project.object("assistant")
    model.script(says("Hello, Ann."))
    async with project.open(background=True) as env:
        [reply] = await until(lambda: list((tmp_path / "out").iterdir()))
        [problem] = env.app.problems.all()
    assert reply.read_text() == "Hello, Ann.\n"
    assert "The channel half lacks the methods check, " in problem.message
