"""One page of a listing. A cursor is the sort key of the last item, so new rows shift nothing."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeVar

from pydantic import Field, TypeAdapter
from pydantic_core import to_json
from sqlalchemy import ColumnElement, Connection, Row, Select, tuple_

from prompt_objects.core.errors import InvalidInput

T = TypeVar("T")

_KEY = TypeAdapter(
    list[
        Annotated[int, Field(ge=0, le=2**53)] | float | Annotated[str, Field(pattern=r"^[^\x00]*$")]
    ]
)


class Paging:
    """After the page has been read, `next_cursor` is set if there is another."""

    def __init__(self, count: int | None = None, cursor: str | None = None) -> None:
        self.count, self._cursor = count, cursor
        self.next_cursor: str | None = None

    @classmethod
    def of(cls, wanted: "Paging | int | None") -> "Paging":
        return wanted if isinstance(wanted, Paging) else cls(wanted)

    @property
    def to_read(self) -> int | None:
        """One more than is shown, to learn whether the listing goes on."""
        return None if self.count is None else self.count + 1

    def after(self, *types: type) -> list[Any] | None:
        """The key in the cursor, if one was given."""
        if not self._cursor:
            return None
        try:
            key = _KEY.validate_json(urlsafe_b64decode(f"{self._cursor}=="), strict=True)
        except ValueError:
            key = []
        if tuple(map(type, key)) != types:
            raise InvalidInput("`cursor` is not of this listing. Give its last `next_cursor`.")
        return key

    def cut(self, items: Sequence[T], key: Callable[[T], Sequence[object]]) -> list[T]:
        page = list(items[: self.count])
        if page and len(items) > len(page):
            self.next_cursor = urlsafe_b64encode(to_json(key(page[-1]))).decode().rstrip("=")
        return page

    def rows(
        self,
        connection: Connection,
        query: Select[Any],
        *keys: ColumnElement[Any],
        descending: bool = False,
    ) -> list[Row[Any]]:
        """`keys` together must be unique."""
        if after := self.after(*(key.type.python_type for key in keys)):
            place = tuple_(*keys)
            query = query.where(place < tuple_(*after) if descending else place > tuple_(*after))
        query = query.add_columns(*(key.label(f"key_{n}") for n, key in enumerate(keys)))
        query = query.order_by(*(key.desc() if descending else key for key in keys))
        found = connection.execute(query.limit(self.to_read)).all()
        return self.cut(found, lambda row: row[-len(keys) :])
