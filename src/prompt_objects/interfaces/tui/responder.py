"""The form for one request. It shows all of it, and nothing is chosen until the person chooses."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import Input, OptionList, Static

from prompt_objects.app import App, State
from prompt_objects.core.approvals import SHORT_FORMS, is_approval, refusal
from prompt_objects.core.errors import PromptObjectsError
from prompt_objects.core.views import Request
from prompt_objects.interfaces.terminal.asking import belongs_to, meanings
from prompt_objects.interfaces.terminal.prose import prose
from prompt_objects.interfaces.tui.field import Field
from prompt_objects.interfaces.tui.rendering import exact, hints, plain
from prompt_objects.interfaces.tui.sheet import Choices, Sheet, turn_page

# Rows, as style.tcss has them.
_CHOICES, _WRITTEN, _BORDERS = 6, 3, 6
_VERBS = {
    "ask_human": "asks",
    "confirm_action": "needs approval",
    "review_output": "asks for a review",
    "provide_input": "needs input",
}
_GONE = "That was answered or withdrawn elsewhere."


class AnswerField(Field):
    """It keeps the focus, so every letter is text. While it is empty, the arrows choose."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "vertical(-1)"),
        Binding("down", "vertical(1)"),
    ]

    def __init__(self, placeholder: str, request_id: str, choices: Choices) -> None:
        super().__init__(placeholder, draft=request_id)
        self._choices, self._is_chosen = choices, False

    def mark(self, option: int | None) -> None:
        """Show which option the text stands for. Only the arrows choose one with no text."""
        self._choices.highlighted, self._is_chosen = option, False

    def action_vertical(self, step: int) -> None:
        if self.text.strip():
            (self.action_cursor_up, self.action_cursor_down)[step > 0]()
        else:
            (self._choices.action_cursor_up, self._choices.action_cursor_down)[step > 0]()
            self._is_chosen = True

    def enter(self) -> None:
        # The choice is read now, as a later key may have changed it when the message arrives.
        choice = self._choices.highlighted if self._is_chosen else None
        self.post_message(self.Entered(self.text.strip(), choice))


class Responder(Sheet):
    """`rescue` takes an answer that was written in vain."""

    AUTO_FOCUS = "Field, Input"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("pageup", "page(-1)", priority=True),
        Binding("pagedown", "page(1)", priority=True),
    ]

    def __init__(self, env: App, request: Request, rescue: Callable[[str], None]) -> None:
        self._env, self._request, self._rescue = env, request, rescue
        self._is_approval = is_approval(request.model_dump())
        self._options: Sequence[str] = request.options or ["approve"] * (
            request.kind == "review_output"
        )
        keys = ["↑↓ choose"] * bool(self._options) + ["^j new line"] * (not request.secret)
        super().__init__(
            f"{request.po_name} {_VERBS[request.kind]}", *keys, "enter send", "pgup/dn scroll"
        )
        self._text = VerticalScroll(classes="fitted", can_focus=False)
        self._choices = Choices(*map(self._label, self._options), classes="choices")
        self._choices.can_focus = False
        self._field = AnswerField(self._invitation(), request.id, self._choices)
        self._is_sent = self._is_gone = False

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
            yield self._choices
        if request.secret:
            yield Input(password=True, placeholder="The secret. It is not shown to the model.")
        else:
            yield self._field

    def _invitation(self) -> str:
        if self._is_approval:
            return "Or refuse with a reason"
        if self._request.kind == "review_output":
            return "Or say what to change"
        return "Or answer in your own words" if self._options else "Your answer"

    @on(events.Resize)
    @on(Field.Changed)
    def _fit(self) -> None:
        """However long the text is, the form stays on the screen."""
        choices = min(len(self._options), _CHOICES) + 1 if self._options else 0
        written = max((each.wrapped_document.height for each in self.query(Field)), default=1)
        room = self.app.size.height - choices - min(written, _WRITTEN) - _BORDERS
        self._text.styles.max_height = max(room, 3)

    @on(Field.Changed)
    def _mark_what_enter_sends(self) -> None:
        answer = self._answer(self._field.text.strip())
        self._field.mark(self._options.index(answer) if answer in self._options else None)

    def _answer(self, typed: str) -> str:
        """As in the REPL, an approval takes an option's name or y or n. Other text refuses."""
        if not (self._is_approval and typed):
            return typed
        word = SHORT_FORMS.get(typed.lower(), typed.lower())
        return word if word in self._options else refusal(typed)

    def _label(self, option: str) -> Text:
        if self._is_approval and (meaning := meanings(self._options).get(option)):
            meaning = "nothing is done" if option == "refuse" else meaning
            return Text.assemble((f"{option:9}", "bold"), (meaning, "dim"))
        return plain(option)

    def notice(self, state: State) -> None:
        if self._is_sent or self._is_gone or self._env.read.is_open(self._request.id):
            return
        self._is_gone = True
        if self._field.text or any(each.value for each in self.query(Input)):
            # Closing would send the rest of the typing, which may be a secret, somewhere else.
            keys = "esc close" if self._request.secret else "esc take your text to the message box"
            self._hints.update(Text.assemble(plain(f"{_GONE}  ", "yellow"), hints(keys)))
        else:
            self.notify(_GONE, severity="warning")
            self.action_close()

    def action_close(self) -> None:
        if self.is_active and self._is_gone and self._field.text:
            self._rescue(self._field.text)
        super().action_close()

    def action_page(self, step: int) -> None:
        turn_page(self._text, step)

    async def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        await self._send(self._options[event.option_index])

    async def on_input_submitted(self, event: Input.Submitted) -> None:
        await self._send(event.value)

    async def on_field_entered(self, event: Field.Entered) -> None:
        event.stop()
        chosen = "" if event.choice is None else self._options[event.choice]
        await self._send(self._answer(event.text) or chosen)

    async def _send(self, response: str) -> None:
        if self._is_sent or self._is_gone or not response.strip():
            return
        self._is_sent = True
        try:
            await self._env.respond(self._request.id, response)
        except PromptObjectsError as error:
            self._is_sent = False
            self.notify(str(error), severity="error")
        else:
            self.action_close()
