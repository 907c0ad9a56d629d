"""The terminal interface with a prompter: it shows the demo's next step, and types its lines."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.driver import Driver
from textual.widgets import Static

from prompt_objects.app import ChatSession
from prompt_objects.core.errors import InvalidInput, NotFound
from prompt_objects.interfaces.demos.script import DEMOS
from prompt_objects.interfaces.terminal.slash_commands import Commands
from prompt_objects.interfaces.tui.app import Tui
from prompt_objects.interfaces.tui.rendering import hints, plain
from prompt_objects.interfaces.tui.window import Window

_NUMBERS = [str(number) for number in range(1, len(DEMOS) + 1)]


class Stage(Tui):
    """It exits with the number of the demo to show next, or None."""

    CSS = """
    #prompter { height: 1; padding: 0 1; background: $panel; text-wrap: nowrap; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+n", "next")]
    commands = Commands(Tui.commands)

    def __init__(
        self,
        session: ChatSession,
        number: int,
        scripted: bool,
        driver_class: type[Driver] | None = None,
    ) -> None:
        super().__init__(session, driver_class)
        self.number, self._demo, self._cue = number, DEMOS[number - 1], -1
        self._prompter = Static(id="prompter")
        self.title = f"Demo {number}/{len(DEMOS)}: {self._demo.title}"
        self.headline.badge = "SCRIPTED REPLIES" if scripted else ""

    def compose(self) -> ComposeResult:
        headline, *rest = super().compose()
        yield from (headline, self._prompter, *rest)

    def on_ready(self) -> None:
        if self.number in (2, 3):
            self.show_log(True)
        self.action_next()

    def action_next(self) -> None:
        self.act(self._prompt)

    def _prompt(self) -> None:
        if self._cue + 1 == len(self._demo.cues):
            self.exit(self.number + 1 if self.number < len(DEMOS) else None)
            return
        cue = self._demo.cues[self._cue + 1]
        if cue.po_name not in self.env.registry.definitions.objects:
            raise NotFound(f"There is no {cue.po_name} yet. Approve it, or type /demo.")
        self._cue += 1
        self.turn_to(cue.po_name)
        self.composer.put_away()
        self.composer.put(cue.message)
        self.action_write()
        is_end = (self.number, self._cue + 1) == (len(DEMOS), len(self._demo.cues))
        key = hints("^n end" if is_end else "^n next")
        self._prompter.update(Text.assemble(key, "  ", plain(cue.point, "italic")))


@Stage.commands.register("demo", "[1-5]", lambda _: _NUMBERS)
async def _demo(app: Window, number: str) -> None:
    """Start this demo again, or another."""
    assert isinstance(app, Stage)
    if number and number not in _NUMBERS:
        raise InvalidInput(f"The demos are 1 to {len(DEMOS)}.")
    app.exit(int(number or app.number))
