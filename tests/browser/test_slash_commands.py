import re

from playwright.sync_api import expect

from prompt_objects.testing import says

PROMPTS = '''
from typing import Annotated, Literal

from prompt_objects.prompts import Image, prompt, user

@prompt
def greet(who: Annotated[str, "<b>Name</b>"], language: Literal["French", "Old Norse"] = "French"):
    """Greet somebody"""
    return user(f"Greet {who} in {language}.", Image(b"PNG"))
'''


def test_a_prompt_is_completed_and_sent(project, model, server, visitor):
    project.object("host")
    project.write("prompts/greet.py", PROMPTS)
    model.respond(lambda seen: says(f"Heard {seen.last.images}"))
    page = visitor.open(server, "browser?object=host")
    box, menu = (
        page.get_by_label("Message", exact=True),
        page.get_by_role("listbox", name="Prompts"),
    )

    def offers(*choices):
        expect(menu.get_by_role("option")).to_have_text(list(choices))
        expect(menu).to_have_attribute("aria-busy", "false")

    box.fill("/")
    commands = (re.compile(f"^/{name}") for name in ("diff", "undo", "redo"))
    offers("/greetGreet somebody", "/hostThe prompt of host", *commands)
    box.press("Enter")
    offers("who=<b>Name</b>", "language=(one of French, Old Norse; default French)")
    visitor.inspect("slash-commands")
    box.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("who is required.")
    visitor.forgive("status of 400")
    menu.get_by_role("option", name="language=").click()
    offers("French", '"Old Norse"')
    box.press("ArrowDown")
    box.press("Tab")
    expect(box).to_have_value('/greet language="Old Norse" ')
    box.press_sequentially("Ada's aunt")
    box.press("Enter")
    expect(visitor.said).to_contain_text(["Greet Ada's aunt in Old Norse.", "Heard [b'PNG']"])
    visitor.say("/etc/hosts is a path")
    expect(visitor.said.nth(2)).to_have_text("/etc/hosts is a path")
    visitor.forgive("status of 404")
    visitor.say("/tmp is one too")
    expect(visitor.said.nth(4)).to_have_text("/tmp is one too")
    visitor.say("/gret Ada")
    expect(page.get_by_role("alert")).to_contain_text("Did you mean 'greet'?")
    page.get_by_role("button", name="Send it as text").click()
    expect(visitor.said.nth(6)).to_have_text("/gret Ada")
    expect(visitor.said).to_have_count(8)
    visitor.say("/prompt greet Bo")
    expect(visitor.said.nth(8)).to_have_text("Greet Bo in French.")
