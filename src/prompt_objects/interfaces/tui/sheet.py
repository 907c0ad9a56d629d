"""A panel over the conversation, which Esc closes. Runs go on behind it."""

from typing import ClassVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import OptionList, Static, TabbedContent, Tabs

from prompt_objects.app import State
from prompt_objects.interfaces.tui.rendering import brief, hints


def turn_page(text: VerticalScroll, step: int) -> None:
    text.scroll_relative(y=step * max(text.size.height - 1, 1), animate=False)


class Choices(OptionList):
    """Options with effects. The Enter or click that opened their sheet, if doubled, picks none."""

    def on_mount(self) -> None:
        self.highlighted = None

    def on_click(self, event: events.Click) -> None:
        if event.chain > 1:
            event.prevent_default()


class Sheet(ModalScreen[None]):
    AUTO_FOCUS = "*"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,ctrl+c", "close")]

    def __init__(self, heading: str, *keys: str) -> None:
        super().__init__()
        self.frame, self._hints = Vertical(classes="frame"), Static(classes="hints")
        self.frame.border_title = brief(heading)
        self.offer_keys(*keys)

    def compose(self) -> ComposeResult:
        with self.frame:
            yield from self.body()
            yield self._hints

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def offer_keys(self, *keys: str) -> None:
        self._hints.update(hints(*keys, "esc close"))

    def notice(self, state: State) -> None:
        """Called with each new state, while this is the top sheet."""

    def action_close(self) -> None:
        if self.is_active:
            self.dismiss()


class Page(Sheet):
    """Only text."""

    def __init__(self, heading: str, text: Text) -> None:
        super().__init__(heading, "↑↓ scroll")
        self._text = text

    def body(self) -> ComposeResult:
        yield VerticalScroll(Static(self._text), classes="fitted")


class TabbedSheet(Sheet):
    """The keys go to the section that shows, and the arrows that it does not use change section."""

    AUTO_FOCUS = "TabPane *"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right", "turn(1)"),
        Binding("left", "turn(-1)"),
        Binding("tab", "turn(1)", priority=True),
        Binding("shift+tab", "turn(-1)", priority=True),
    ]

    def body(self) -> ComposeResult:
        with TabbedContent():
            yield from self.panes()

    def panes(self) -> ComposeResult:
        raise NotImplementedError

    def action_turn(self, step: int) -> None:
        tabs = self.query_one(Tabs)
        (tabs.action_next_tab if step > 0 else tabs.action_previous_tab)()

    def action_show(self, section: str) -> None:
        self.query_one(TabbedContent).active = section

    def on_tabbed_content_tab_activated(self, event: TabbedContent.TabActivated) -> None:
        self.set_focus(next((each for each in event.pane.query("*") if each.focusable), None))
