import re
import threading

import pytest
from support.tui import tui
from support.waiting import until

from prompt_objects.testing import call, calls, fails, says

pytestmark = pytest.mark.anyio


async def test_states_streaming_and_the_log(project, model):
    project.object("boss", "reader")
    project.object("reader", "list_files")
    gate = threading.Event()
    model.script(
        calls("think", thought="Who knows?"), calls("reader", message="Look"), when="boss."
    )
    model.script(calls("list_files").until(gate), says("Empty"), when="reader.")
    model.script(says("**Early** words" + " more" * 999).in_chunks(200, 0.5), when="boss.")
    async with tui(project, "boss", size=(130, 30)) as person:
        await person.sees("○ boss", "○ reader", "▪ list_files", "Messages")
        await person.send("Go")
        await person.sees("● boss", "◐ reader", "reader is working", "boss → think")
        await person.send("/steer Hurry")
        await person.sees("▌ Hurry")
        gate.set()
        await person.sees("Early words", "○ reader", "reader → list_files", "boss is working")
        assert person.style_of("Early").bold
        routes = ("boss → think", "reader → list_files", "boss → reader", "reader → boss")
        assert len({person.style_of(each).color for each in routes}) == len(routes)
        assert person.style_of('{"thought"').italic
        await person.press("ctrl+c")
        await person.sees("Cancelled.", "○ boss", "Early words", "The reply stopped here")
        await person.press("escape", "m")
        await person.sees(without=["Messages"])


async def test_a_queued_message_waits_below_the_reply(project, model):
    project.object("a")
    model.script(says("Early words" + " more" * 999).in_chunks(999, 0.5), says("Second answer"))
    in_turn = re.compile("One.*Early.*stopped here.*Cancelled.*Two.*Second answer", re.DOTALL)
    async with tui(project, size=(80, 40)) as person:
        await person.send("One")
        await person.sees("Early")
        await person.send("Two")
        await person.sees("Two  (queued)")
        assert re.search("One.*Early.*Two", person.screen, re.DOTALL)
        await person.press("ctrl+c")
        await person.sees("Second answer", without=["queued"])
        assert in_turn.search(person.screen), person.screen


async def test_the_input_keeps_its_keys_lines_and_history(project, model):
    project.object("a")
    model.respond(lambda seen: says(f"Got {len(seen.messages)}"))
    async with tui(project) as person:
        await person.press(*"mine?t", "ctrl+j", "x", "enter")
        await person.sees("Got 1")
        assert model.requests[0].last.text == "mine?t\nx"
        await person.write("draft")
        await person.press("up")
        assert person.app.composer.text == "mine?t\nx"
        await person.press("down")
        assert person.app.composer.text == "draft"
    async with tui(project) as person:
        await person.press("up", "enter")
        await person.sees("Got 3")


async def test_the_bar_scrolls_and_takes_keys_and_clicks(project, model):
    for number in range(30):
        project.object(f"object_{number:02}", "read_file")
    async with tui(project) as person:
        await person.press("tab")
        await person.sees("─ object_01", ">", without=["object_29"])
        await person.click("○ object_03")
        await person.sees("─ object_03")
        await person.press("escape", *["left"] * 4)
        await person.sees("▪ read_file", "<", without=["○ object_00"])
        await person.press("enter")
        await person.sees("path: string")
        await person.press("escape", "left", "enter", "x")
        await person.sees("─ object_29")
        assert person.app.composer.text == "x"


async def test_commands_prompts_and_threads(project, model):
    project.object("a")
    project.object("b")
    project.write("prompts/haiku.md", "---\narguments: [{name: topic}]\n---\nVerse on {{ topic }}")
    model.respond(lambda seen: says(f"Re {seen.last.text} #{len(seen.messages)}"))
    async with tui(project) as person:
        await person.send("/use b")
        await person.sees("─ b ")
        await person.write("/hai")
        await person.sees("haiku")
        await person.press("tab")
        await person.send("rain")
        await person.sees("Re Verse on rain #1")
        await person.send("/new")
        await person.sees("new thread", without=["Verse"])
        await person.press("ctrl+t")
        await person.sees("Threads with b", "2 messages")
        await person.press("down", "enter")
        await person.send("/etc/hosts")
        await person.sees("Re /etc/hosts #3")
        await person.send("/ues a")
        await person.sees("Did you mean '/use'?")
        assert person.app.composer.text == "/ues a"
        await person.press("f1")
        await person.sees("While you write", "Ctrl-J")


async def test_failures_show_and_lose_nothing(project, model):
    file = project.object("a")
    model.script(fails(400, "No such luck"))
    async with tui(project) as person:
        await person.send("Hi")
        await person.sees("No such luck")
        file.write_text("---\nname: [\n---\n")
        await person.sees("1 problem")
        await person.send("Keep me")
        await person.sees("does not load", "Keep me")
        await person.press("ctrl+o", "ctrl+c")
        await person.send("/problems")
        await person.sees("error: objects/a.md")


async def test_a_run_that_was_left_goes_on_when_it_is_shown(project, model):
    project.object("a")
    model.script(says("Never").until(threading.Event()), says("At last"))
    async with project.open() as env:
        await env.submit("a", "Hi", source="human", model="ollama:scripted")
        await until(lambda: model.requests)
        await env.aclose(grace=0)
    async with tui(project) as person:
        await person.sees("At last")


async def test_outside_text_stays_text_in_every_panel(project, model):
    text = "[@click=app.quit]x[/][/b]\x1b[2J\x9b\u202e"
    shown = "[@click=app.quit]x[/][/b]⟨U+001B⟩[2J⟨U+009B⟩⟨U+202E⟩"
    project.object("a", description=text, body=text)
    asks = call("ask_human", question=text, options=[text])
    model.script(calls(call("think", thought=text), asks).saying(text), fails(400, text))
    async with tui(project, size=(130, 40)) as person:

        async def check(*landmarks):
            await person.sees(shown, *landmarks)
            assert not set(person.screen) & {"\x1b", "\x9b", "\u202e"}
            metas = [each.style.meta for strip in person.strips for each in strip if each.style]
            assert not any("@click" in each for each in metas)

        await person.program.send("a", text, source=text[:25])
        await person.press("ctrl+t")
        await check("Threads with")
        await person.press("down", "enter")
        await check("waits for you")
        await person.press("ctrl+r")
        await check("Requests (1)")
        await person.press("enter")
        await check("a asks")
        await person.press("down", "enter")
        await person.sees("Failed:", without=["Requests"])
        await check()
        await person.press("ctrl+o")
        await check("objects/a.md")
        await person.press("h")
        await check("Latest messages")
        await person.press("escape")
        await person.send(f"/use {text[:25]}")
        await person.sees("There is no object '[@click=app.quit]x[/][/b]'")
