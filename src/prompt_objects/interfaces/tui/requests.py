"""The notification panel: every request that waits for a person, from any process."""

import time
from collections.abc import Callable
from typing import Any, ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import DataTable, Static

from prompt_objects.app import App, State
from prompt_objects.core.views import Request
from prompt_objects.interfaces.tui.rendering import KINDS, age, brief, plain
from prompt_objects.interfaces.tui.sheet import Sheet

_ORDERS: dict[str, Callable[[Request], Any]] = {
    "age": lambda each: each.created_at,
    "object": lambda each: each.po_name,
    "kind": lambda each: KINDS[each.kind],
}
_LONGEST_NAME = 20


class RequestPanel(Sheet):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("s", "sort"), Binding("n,ctrl+r", "close")]

    def __init__(self, env: App, answer: Callable[[Request], None]) -> None:
        super().__init__("Requests", "↑↓ choose", "enter answer", "s sort")
        self._answer, self._order = answer, "age"
        self._table: DataTable[Text] = DataTable(cursor_type="row")
        self._empty = Static("Nothing waits for you. Questions and approvals show here.")
        self._requests = env.read.requests()
        self._rows: list[Request] = []
        self._drawn: object = None

    def body(self) -> ComposeResult:
        yield from (self._table, self._empty)

    def on_resize(self) -> None:
        self._draw()

    def notice(self, state: State) -> None:
        if self._requests and not state.requests:
            self.action_close()
        self._requests = state.requests
        self._draw()

    def action_sort(self) -> None:
        orders = [*_ORDERS]
        self._order = orders[(orders.index(self._order) + 1) % len(orders)]
        self._draw()

    def on_data_table_header_selected(self, event: DataTable.HeaderSelected) -> None:
        if event.column_key.value in _ORDERS:
            self._order = event.column_key.value
            self._draw()

    def on_data_table_row_selected(self, event: DataTable.RowSelected) -> None:
        for request in self._rows:
            if request.id == event.row_key.value and self.is_active:
                self._answer(request)

    def _draw(self) -> None:
        table, rows = self._table, sorted(self._requests, key=_ORDERS[self._order])
        table.display, self._empty.display = bool(rows), not rows
        self.frame.border_title = f"Requests ({len(rows)})"
        if (layout := (rows, self._order, self.frame.size.width)) != self._drawn:
            chosen = self._rows[table.cursor_row] if self._rows else None
            self._drawn, self._rows = layout, rows
            self._fill()
            table.styles.height = len(rows) + 1
            if chosen in rows:
                table.move_cursor(row=rows.index(chosen))
            table.focus()
        for each in rows:
            waited = age(time.time() - each.created_at.timestamp())
            table.update_cell(each.id, "age", plain(waited, "dim"))

    def _fill(self) -> None:
        table = self._table.clear(columns=True)
        name = min(max([8, *(len(each.po_name) for each in self._rows)]), _LONGEST_NAME)
        room = max(self.frame.size.width - name - 24, 20)
        task, room = room // 3, room - room // 3
        widths = {"object": name, "kind": 8, "request": room, "for": task, "age": 5}
        for key, width in widths.items():
            table.add_column(key.title() + " ▾" * (key == self._order), key=key, width=width)
        for each in self._rows:
            cells = brief(each.po_name, "bold", name), plain(KINDS[each.kind], "yellow")
            texts = brief(each.question, limit=room), brief(each.task, "dim", task)
            table.add_row(*cells, *texts, Text(), key=each.id)
