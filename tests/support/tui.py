"""The terminal interface under Textual's pilot, read as a person reads it: from the screen."""

from contextlib import asynccontextmanager

from support.waiting import until
from textual import events

from prompt_objects.app.session import ChatSession
from prompt_objects.interfaces.tui.app import Tui


class Person:
    def __init__(self, pilot):
        self.pilot, self.app, self.env = pilot, pilot.app, pilot.app.env

    @property
    def strips(self):
        return self.app.screen._compositor.render_strips()

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.strips)

    def style_of(self, text):
        return next(each.style for strip in self.strips for each in strip if text in each.text)

    async def sees(self, *texts, without=()):
        def is_there():
            shown = self.screen
            return all(each in shown for each in texts) and not any(e in shown for e in without)

        try:
            await until(is_there)
        except AssertionError:
            raise AssertionError(f"Not {texts} without {without}:\n{self.screen}") from None

    async def press(self, *keys):
        await self.pilot.press(*keys)

    async def write(self, text):
        """As a paste, which is far quicker than the pilot's keys."""
        self.app.post_message(events.Paste(text))
        await self.pilot.pause()

    async def send(self, text):
        await self.write(text)
        await self.press("enter")

    async def click(self, text):
        await self.sees(text)
        y, line = next(each for each in enumerate(self.screen.split("\n")) if text in each[1])
        await self.pilot.click(offset=(line.index(text), y))


@asynccontextmanager
async def piloted(app, size=(80, 24)):
    async with app.run_test(size=size, notifications=True) as pilot:
        yield Person(pilot)


@asynccontextmanager
async def tui(project, po_name=None, size=(80, 24)):
    async with project.open(model="ollama:scripted") as env:
        session = ChatSession(env.app, "human")
        session.begin(po_name, None, None, new_thread=False)
        async with piloted(Tui(session), size) as person:
            person.program = env  # A program that uses the same environment meanwhile.
            await person.sees(session.po_name, "ollama:scripted")
            yield person
