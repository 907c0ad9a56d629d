import json
import re
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from support.cli import prompt_objects
from support.terminal import CTRL_D, terminal
from support.tui import piloted

from prompt_objects.interfaces.demos.script import DEMOS
from prompt_objects.interfaces.demos.show import clean_copy, scripted_model
from prompt_objects.interfaces.demos.stage import Stage
from prompt_objects.testing import says

CTRL_N = "\x0e"


@pytest.fixture
def demo(monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", "")  # so that it is put back

    @asynccontextmanager
    async def opened(number):
        with scripted_model() as model:
            async with (
                clean_copy(number, model) as session,
                piloted(Stage(session, number, True)) as person,
            ):
                await person.sees("SCRIPTED REPLIES", DEMOS[number - 1].cues[0].message)
                await person.press("enter")
                yield person

    return opened


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("number", "answers"),
    [
        (1, ["I am the greeter", "a markdown file that answers"]),
        (2, ["I see notice.txt and plan.md", "The launch is on Friday"]),
        (3, ["• Send the invitations"]),
    ],
)
async def test_the_first_three(demo, number, answers):
    async with demo(number) as person:
        for answer in answers:
            await person.sees(answer, "model call")
            await person.press("ctrl+n", *["enter"] * (answer != answers[-1]))
    assert person.app.return_value == number + 1


@pytest.mark.anyio
async def test_the_specialist_needs_permission_and_the_reset_removes_it(demo):
    async with demo(4) as person:
        await person.sees("manager waits for you")
        await person.press("enter")
        await person.sees("+name: proofreader")
        await person.press("down", "enter")
        await person.sees("○ proofreader", "is ready")
        await person.press("ctrl+n", "enter")
        await person.sees("now reads")
        notice = person.env.workdir() / "notice.txt"
        assert notice.read_text() == "Welcome to the launch of Tern. Please take a seat.\n"
        await person.send("/demo")
    assert person.app.return_value == 4
    assert not notice.exists()
    async with demo(4) as person:
        await person.sees("manager waits for you", without=["○ proofreader"])
        await person.press("enter", "up", "enter")
        await person.sees("That did not happen")
        await person.press("ctrl+n")
        await person.sees("There is no proofreader yet")
        await person.send("Improvise")
        await person.sees("These replies are scripted")


@pytest.mark.anyio
async def test_four_wait_while_the_chat_goes_on(demo):
    async with demo(5) as person:
        await person.sees("⚠ 4 waiting")
        await person.press("ctrl+n", "enter")
        await person.sees("holds up nobody", "⚠ 4 waiting")
        await person.press("ctrl+r", "s", "up", "up", "up")
        for left, form, keys in [
            (4, "booker needs input", "40"),
            (3, "cleaner needs approval", ["down"]),
            (2, "planner asks", ["down", "down"]),
            (1, "writer asks for a review", ["down"]),
        ]:
            await person.sees(f"Requests ({left})")
            await person.press("enter")
            await person.sees(form)
            await person.press(*keys, "enter")
        await person.sees(without=["Requests"])
        await person.press("tab")
        answers = {"booker": 40, "cleaner": "approve", "planner": "Evening", "writer": "approve"}
        await person.sees(*(f"{name}: You answered: {each}" for name, each in answers.items()))


def test_the_page_is_the_script():
    page = (Path(__file__).parents[2] / "docs/start/demos.md").read_text("utf-8")
    assert sum(each.seconds for each in DEMOS) == 8 * 60
    for number, demo in enumerate(DEMOS, 1):
        assert f"## {number}. {demo.title} ({demo.seconds} s)" in page
        assert all(cue.message in page for cue in demo.cues)


@pytest.mark.process
def test_the_command_records_a_run_and_leaves_nothing_behind(tmp_path, home):
    cast, temporary = tmp_path / "backup.cast", tmp_path / "tmp"
    temporary.mkdir()
    with terminal("demo", "3", "--scripted", "--record", cast, env={"TMPDIR": str(temporary)}) as t:
        t.wait_for("What does plan.md say")
        t.press("\r")
        t.wait_for("4 model calls")
        t.press(CTRL_N)
        t.wait_for("Create a proofreader")
        t.press("\x11")
        assert t.exit_code() == 0
    header, *events = map(json.loads, cast.read_text().splitlines())
    assert header == {"version": 2, "width": 160, "height": 24}
    played = "".join(text for _, _, text in events)
    assert all(each in played for each in ("SCRIPTED", "Print the labels", "Demo 4/5"))
    assert [*temporary.iterdir(), *home.iterdir()] == []
    assert "exists" in prompt_objects("demo", "--record", cast, expect=1).err


@pytest.mark.process
def test_a_real_terminal_gets_no_colour_and_no_escape_from_a_model(project, model):
    project.object("a")
    project.object("b")
    model.script(says("Hi \x1b]0;title\x07 [link](http://x.test) &#27;[5m `code` end"))
    with terminal("tui", project, "--model", "ollama:scripted", env={"NO_COLOR": "1"}) as t:
        t.wait_for("Message a")
        t.press("Hello\r\t")  # a Tab hard on its heels must not redirect the message
        t.wait_for("Message b")
        t.press("\t")
        t.wait_for("Hi ⟨U+001B⟩]0;title⟨U+0007⟩ link (http://x.test)")
        t.press(CTRL_D)
        assert t.exit_code() == 0
    assert "You are a." in model.requests[0].system
    assert not re.findall(rb"\x1b\][08];.{0,40}", t.raw)
    styles = {code for each in re.findall(rb"\x1b\[([\d;]*)m", t.raw) for code in each.split(b";")}
    assert styles <= {b"0", b"1", b"2", b"3", b"4", b"7", b"39", b"49"}
    assert "needs a terminal" in prompt_objects("tui", project, expect=1).err
