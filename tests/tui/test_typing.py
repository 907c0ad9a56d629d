"""Keys that were meant as text do nothing else, and text is not lost."""

import pytest
from support.tui import tui
from support.waiting import until
from textual import events

from prompt_objects.testing import call, calls, fails, says

# Whole jobs on the screen take seconds each, too long for the quick tests.
pytestmark = pytest.mark.anyio


def burst(person, *keys):
    """All at once, as over a slow line. The pilot waits after each key."""
    for key in keys:
        person.app.post_message(events.Key(key, key if len(key) == 1 else None))


async def test_a_form_sends_only_what_was_typed_or_chosen(project, model):
    project.object("a")
    when = [call("ask_human", question=f"When {n}?", options=["Morning", "Evening"]) for n in "123"]
    model.script(calls(*when), says("Planned."))
    async with tui(project) as person:
        await person.send("Plan the day")
        await person.sees("⚠ 3 waiting")
        await person.press("enter", "enter")
        await person.sees("For: Plan the day")
        burst(person, *"Nx", "backspace", *"oon", "escape")
        await person.sees(without=["a asks"])
        await person.press("enter")
        await person.sees("Noon")
        await person.press("enter")
        await person.sees("⚠ 2 waiting", without=["a asks"])

        await person.press("enter")
        await person.write("Too late")
        await person.program.respond(person.env.read.requests()[0].id, "Elsewhere")
        await person.sees("withdrawn elsewhere", "Too late")
        await person.press("enter", "escape", "ctrl+r", "enter")
        burst(person, "down", "down", "enter")
        await person.sees("Planned.", "Too late", without=["Requests"])
        assert sorted(model.requests[-1].results) == ["Elsewhere", "Evening", "Noon"]
        assert len(model.requests) == 2


async def test_results_stand_under_their_calls_and_a_retry_repeats_nothing(project, model):
    project.object("a", "read_file")
    for name in "xy":
        (project.workdir / name).write_text(f"Text of {name}")
    model.script(calls(*(call("read_file", path=name) for name in "xy")), fails(401), says("Read."))
    async with tui(project) as person:
        await person.send("/tmp is full")
        await person.sees("/retry goes on")
        await person.send("/retry")
        await person.sees("Retried", "Read.")
        order = ["/tmp is full", "read_file x", "Text of x", "read_file y", "Text of y", "Read."]
        assert sorted(order, key=person.screen.index) == order
        assert [person.screen.count(each) for each in order] == [1] * 6


async def test_leaving_asks_about_unsaved_changes_and_a_wider_window_shows_more(project, model):
    file = project.object("a", body="One line\nand the next.")
    async with tui(project) as person:
        await person.press("escape", "h", "ctrl+c", "up")
        assert person.app.composer.text == "h"
        await person.press("ctrl+c", "ctrl+o")
        await person.sees("One line and the next.")
        await person.press("e")
        await person.sees("What a holds")
        await person.press("down", "space", "escape")
        await person.pilot.resize_terminal(140, 24)
        await person.sees("unsaved: /edit", "Messages")
        await person.send("exit")
        await person.sees("a: +read_file", "Leave without saving")
        await person.press("enter", "down", "enter")
        await until(lambda: person.app._exit)
    assert "read_file" in file.read_text()
    assert model.requests == []
