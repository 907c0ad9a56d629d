"""The form for one request. It shows all of it, and closes if it is answered elsewhere."""

from typing import ClassVar

from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import Input, OptionList, Static

from prompt_objects.app import App, State
from prompt_objects.core.approvals import is_approval, refusal
from prompt_objects.core.errors import PromptObjectsError
from prompt_objects.core.views import Request
from prompt_objects.interfaces.terminal.asking import MEANINGS, belongs_to
from prompt_objects.interfaces.terminal.prose import prose
from prompt_objects.interfaces.tui.composer import Field
from prompt_objects.interfaces.tui.rendering import exact, plain
from prompt_objects.interfaces.tui.sheet import Sheet, turn_page

# Rows, as style.tcss has them.
_CHOICES, _WRITTEN, _BORDERS = 6, 3, 6
_VERBS = {
    "ask_human": "asks",
    "confirm_action": "needs approval",
    "review_output": "asks for a review",
    "provide_input": "needs input",
}


class Responder(Sheet):
    AUTO_FOCUS = "OptionList, Field, Input"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("pageup", "page(-1)", priority=True),
        Binding("pagedown", "page(1)", priority=True),
    ]

    def __init__(self, env: App, request: Request) -> None:
        self._env, self._request = env, request
        self._is_approval = is_approval(request.model_dump())
        self._options = request.options or ["approve"] * (request.kind == "review_output")
        keys = (
            ["↑↓ choose", "tab write"] if self._options else ["^j new line"] * (not request.secret)
        )
        super().__init__(
            f"{request.po_name} {_VERBS[request.kind]}", *keys, "enter send", "pgup/dn scroll"
        )
        self._text = VerticalScroll(classes="fitted", can_focus=False)
        self._is_sent = False

    def body(self) -> ComposeResult:
        request = self._request
        with self._text:
            yield Static(plain(belongs_to(request.model_dump()), "dim"), classes="lines")
            # Markdown can hide text, and what is approved must be seen as it is.
            is_exact = request.kind == "confirm_action"
            yield Static(exact(request.question) if is_exact else prose(request.question))
            if request.detail:
                yield Static(exact(request.detail), classes="detail")
        if self._options:
            yield OptionList(*map(self._label, self._options), classes="choices")
        if request.secret:
            yield Input(password=True, placeholder="The secret. It is not shown to the model.")
        elif self._is_approval:
            yield Field("Or refuse with a reason")
        elif request.kind == "review_output":
            yield Field("Or say what to change")
        else:
            yield Field("Or answer in your own words" if self._options else "Your answer")

    def on_mount(self) -> None:
        if self._request.kind in ("confirm_action", "review_output"):
            # The Enter that opened this, pressed twice, must approve nothing.
            for choices in self.query(OptionList):
                choices.highlighted = None

    @on(events.Resize)
    @on(Field.Changed)
    def _fit(self) -> None:
        """However long the text is, the form stays on the screen."""
        choices = min(len(self._options), _CHOICES) + 1 if self._options else 0
        written = max((each.wrapped_document.height for each in self.query(Field)), default=1)
        room = self.app.size.height - choices - min(written, _WRITTEN) - _BORDERS
        self._text.styles.max_height = max(room, 3)

    def _label(self, option: str) -> Text:
        if self._is_approval and option in MEANINGS:
            meaning = "nothing is done" if option == "refuse" else MEANINGS[option]
            return Text.assemble((f"{option:9}", "bold"), (meaning, "dim"))
        return plain(option)

    def notice(self, state: State) -> None:
        if not (self._is_sent or self._env.read.is_open(self._request.id)):
            self.notify("That was answered or withdrawn elsewhere.", severity="warning")
            self.action_close()

    def action_page(self, step: int) -> None:
        turn_page(self._text, step)

    async def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        await self._send(self._options[event.option_index])

    async def on_input_submitted(self, event: Input.Submitted) -> None:
        await self._send(event.value)

    async def on_field_entered(self, event: Field.Entered) -> None:
        event.stop()
        await self._send(refusal(event.text) if self._is_approval and event.text else event.text)

    async def _send(self, response: str) -> None:
        if self._is_sent:
            return
        self._is_sent = True
        try:
            await self._env.respond(self._request.id, response)
        except PromptObjectsError as error:
            self._is_sent = False
            self.notify(str(error), severity="error")
        else:
            self.action_close()
