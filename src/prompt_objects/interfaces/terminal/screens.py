"""Where a run's progress shows: as plain lines, or on a terminal with a part that is redrawn."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from prompt_objects.core.plans import PlanStep
from prompt_objects.interfaces.terminal.checklist import checklist
from prompt_objects.interfaces.terminal.output import note, say, stdout, visible

STOPPED = "(The reply stopped here.)"
_REDRAWS_A_SECOND = 10
_PLAN_ROWS = 8


class Screen:
    """`activity` and `streamed` are of this moment; only a terminal shows them."""

    activity = "Working"
    streamed = ""

    def __init__(self, *, remarks: bool) -> None:
        self._remarks = remarks

    @contextmanager
    def shown(self) -> Iterator[None]:
        yield

    def line(self, text: str, **style: Any) -> None:
        note(text, **style)

    def remark(self, text: str) -> None:
        """What a model says on the way to its answer."""
        if self._remarks and text.strip():
            self._draw_remark(text.strip())

    def keep(self, text: str) -> None:
        """A reply has stopped part way. A screen that showed it streaming leaves it there."""

    def plan(self, run_id: str, po_name: str, steps: list[PlanStep]) -> None:
        if self._remarks:
            for line, _ in checklist(steps, f"Plan of {po_name}"):
                note(line)

    def drop_plan(self, run_id: str) -> None:
        """A delegated run has ended."""

    def _draw_remark(self, text: str) -> None:
        note(text)


class LiveScreen(Screen):
    """Streamed text is wiped before the stored reply is written, so none of it shows twice."""

    def __init__(self, *, remarks: bool) -> None:
        from rich.spinner import Spinner

        from prompt_objects.interfaces.terminal.prose import console_on

        super().__init__(remarks=remarks)
        self._since, self._spinner = time.monotonic(), Spinner("dots", style="cyan")
        self._console = console_on(sys.stderr)
        # By run. The thread that redraws reads it, so it is replaced and never changed.
        self._plans: dict[str, tuple[str, list[PlanStep]]] = {}
        self._plans_left = self._plans

    @contextmanager
    def shown(self) -> Iterator[None]:
        from rich.live import Live

        live = Live(
            console=self._console,
            transient=True,
            refresh_per_second=_REDRAWS_A_SECOND,
            get_renderable=self._draw,
        )
        with _without_echo(), live:
            yield
        if self._plans != self._plans_left:  # It stays above the question or answer that follows.
            self._plans_left = self._plans
            for title, steps in self._plans.values():
                for line, style in checklist(steps, title):
                    self._console.print(visible(line), style=style)

    def plan(self, run_id: str, po_name: str, steps: list[PlanStep]) -> None:
        self._plans = self._plans | {run_id: (f"Plan of {po_name}", steps)}

    def drop_plan(self, run_id: str) -> None:
        self._plans = {run: plan for run, plan in self._plans.items() if run != run_id}

    def line(self, text: str, **style: Any) -> None:
        """A dim line is a detail, so it is cut to the screen's width."""
        is_dim = bool(style.get("dim"))
        shade = "dim" if is_dim else style.get("fg")
        self._console.print(visible(text), style=shade, no_wrap=is_dim, overflow="ellipsis")

    def keep(self, text: str) -> None:
        self.streamed = ""
        self._draw_remark(text)
        self.line(STOPPED, dim=True)

    def _draw_remark(self, text: str) -> None:
        from prompt_objects.interfaces.terminal.prose import prose

        self._console.print(prose(text))

    def _draw(self) -> Any:
        from rich.console import Group
        from rich.text import Text

        from prompt_objects.interfaces.terminal.prose import Tail

        status = f"{self.activity} · {time.monotonic() - self._since:.0f}s · Ctrl-C cancels"
        self._spinner.update(text=Text(visible(status), style="dim"))
        plans = [*self._plans.values()][:_PLAN_ROWS]
        lines = [
            Text(visible(line), style, no_wrap=True, overflow="ellipsis")
            for title, steps in plans
            for line, style in checklist(steps, title, _PLAN_ROWS // len(plans))
        ]
        streamed = [Tail(self.streamed, len(lines))] if self.streamed else []
        return Group(*lines, *streamed, self._spinner)


@contextmanager
def _without_echo() -> Iterator[None]:
    """An echoed Enter would move the cursor, and leave a copy of the redrawn lines behind."""
    with ExitStack() as restore:
        with suppress(ImportError, OSError):  # Windows, or stdin is no terminal
            import termios

            is_foreground = os.tcgetpgrp(0) == os.getpgrp()
            if is_foreground and (modes := termios.tcgetattr(0))[3] & termios.ECHO:
                restore.callback(termios.tcsetattr, 0, termios.TCSANOW, modes)
                quiet = [*modes[:3], modes[3] & ~termios.ECHO, *modes[4:]]
                termios.tcsetattr(0, termios.TCSANOW, quiet)
        yield


def open_screen(*, remarks: bool) -> Screen:
    return (LiveScreen if sys.stderr.isatty() else Screen)(remarks=remarks)


def say_answer(text: str) -> None:
    """Drawn on a terminal; for a pipe, the markdown itself."""
    if not stdout().isatty():
        return say(text)
    from prompt_objects.interfaces.terminal.prose import console_on, prose

    return console_on(stdout()).print(prose(text))
