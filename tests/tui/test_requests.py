import asyncio

import pytest
from support.server import Server
from support.tui import tui
from support.waiting import until

from prompt_objects.testing import calls, says

pytestmark = pytest.mark.anyio


def asking(model, **by_object):
    """Each object makes one call, and then repeats its result."""

    def reply(seen):
        if seen.results:
            return says(f"Heard {seen.results[0]}")
        return next(each for name, each in by_object.items() if f"You are {name}." in seen.system)

    model.respond(reply)


async def test_the_panel_sorts_and_forms_give_exact_answers(project, model):
    project.object("zed")
    project.object("amy")
    project.object("rob")
    asking(
        model,
        zed=calls("ask_human", question="Token?", secret=True, name="TOKEN"),
        amy=calls("ask_human", question="Draft", kind="review_output"),
        rob=calls("ask_human", question="Which?", options=["one", "two"]),
    )
    async with tui(project, "amy") as person:
        runs = [await person.program.send(name, "Go") for name in ("zed", "amy", "rob")]
        await person.sees("⚠ zed 1", "⚠ 3 waiting")
        await person.press("escape", "n")

        async def order(column):
            await person.sees(f"{column} ▾")
            return "".join(
                t[0] for t in sorted(["Token?", "Draft", "Which?"], key=person.screen.index)
            )

        assert await order("Age") == "TDW"
        await person.press("s")
        assert await order("Object") == "DWT"
        await person.click("Kind")
        assert await order("Kind") == "TWD"
        await person.press("enter")
        await person.write("hunter2")
        await person.sees("zed needs input", "•••••••", without=["hunter2"])
        await person.press("enter")
        await person.sees("Requests (2)")
        await person.press("enter")
        await person.send("neither")
        await person.sees("Requests (1)")
        await person.press("enter", "a", "ctrl+j", "b", "enter")
        await person.sees(without=["Requests", "waiting"])
        said = [(await person.env.wait(each.run_id)).response for each in runs]
        assert said[1:] == ["Heard a\nb", "Heard neither"]
        assert person.env.location.secrets() == {"TOKEN": "hunter2"}


async def test_an_approval_shows_all_and_is_never_given_by_accident(project, model):
    project.object("a", "run_command")
    command = "touch made\n" + "# padding\n" * 30 + "# the\u200bend"
    asking(model, a=calls("run_command", command=command))
    async with tui(project) as person:
        await person.send("Go")
        await person.sees("a waits for you")
        await person.press("enter", "enter")
        await person.sees("touch made", "always", "Or refuse", "esc close")
        await person.press("pagedown", "pagedown", "pagedown")
        await person.sees("the⟨U+200B⟩end")
        await person.press(*"no, keep it", "enter")
        await person.sees("You: No: no, keep it", "Heard Error: A person refused")
        assert not (project.workdir / "made").exists()
        await person.send("Again")
        await person.click("⚠ a 1")
        await person.click("approve  this once")
        await until((project.workdir / "made").exists)


async def test_questions_cross_between_the_web_and_the_terminal(project, model):
    project.object("a")
    asking(model, a=calls("ask_human", question="Tea?", options=["green", "black"]))
    with Server(project) as server:
        async with tui(project) as person:
            run = await asyncio.to_thread(server.send, "a", "From the web")
            await person.sees("⚠ a 1")
            await person.press("ctrl+r", "enter", "down", "down", "enter")
            await until(lambda: server.get(f"/runs/{run['run_id']}")["response"] == "Heard black")

            await person.sees(without=["Requests"])
            await person.send("From the terminal")
            await person.sees("a waits for you")
            await person.press("enter")
            await person.sees("a asks")
            (request,) = server.get("/requests")["requests"]
            server.post(f"/requests/{request['id']}/respond", response="green")
            await person.sees("Heard green", "elsewhere", without=["a asks"])
