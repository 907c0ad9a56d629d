"""The real command on a pseudo-terminal, and the screen that a person would see."""

import os
from contextlib import contextmanager

import pexpect
import pyte
from support.cli import COMMAND
from support.waiting import wait_until

CTRL_C, CTRL_D, UP = "\x03", "\x04", "\x1b[A"
_ROWS, _COLUMNS = 24, 160


class Terminal:
    def __init__(self, arguments, env):
        self.raw = b""
        self._screen = pyte.HistoryScreen(_COLUMNS, _ROWS, history=10_000)
        self._stream = pyte.ByteStream(self._screen)
        self.process = pexpect.spawn(
            COMMAND[0],
            [*COMMAND[1:], *map(os.fspath, arguments)],
            env=os.environ | {"TERM": "xterm-256color", "COLUMNS": str(_COLUMNS)} | env,
            dimensions=(_ROWS, _COLUMNS),
        )
        self.process.delaybeforesend = None
        self._screen.write_process_input = self.process.send

    @property
    def text(self):
        """All that is on the screen or has scrolled off it."""
        self._read()
        above = ("".join(row[x].data for x in range(_COLUMNS)) for row in self._screen.history.top)
        return "\n".join(line.rstrip() for line in (*above, *self._screen.display)).rstrip()

    def wait_for(self, text):
        self._until(lambda: text in self.text)

    def wait_at(self, prompt):
        """Until the cursor stands just after this prompt."""

        def is_there():
            self._read()
            cursor = self._screen.cursor
            return self._screen.display[cursor.y][: cursor.x].endswith(f"{prompt} ")

        self._until(is_there)

    def enter(self, prompt, line):
        """Type a line at a prompt, and wait until it has been taken."""
        self.wait_at(prompt)
        self._read()
        before = self._line_number()
        self.press(f"{line}\r")
        self._until(lambda: self._read() or self._line_number() > before)

    def press(self, keys):
        self.process.send(keys)

    def exit_code(self):
        self._until(lambda: self._read() or not self.process.isalive())
        assert "Traceback" not in self.text, self.text
        return self.process.exitstatus

    def _line_number(self):
        return len(self._screen.history.top) + self._screen.cursor.y

    def _until(self, condition):
        try:
            wait_until(condition)
        except AssertionError:
            raise AssertionError(f"It never happened. The screen:\n{self.text}") from None

    def _read(self):
        try:
            while not self.process.closed:
                data = self.process.read_nonblocking(65536, timeout=0)
                self.raw += data
                self._stream.feed(data)
        except (pexpect.TIMEOUT, pexpect.EOF):
            pass


@contextmanager
def terminal(*arguments, env=None):
    opened = Terminal(arguments, env or {})
    try:
        yield opened
    finally:
        opened.process.close(force=True)
