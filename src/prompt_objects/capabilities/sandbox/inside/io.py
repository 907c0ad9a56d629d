"""`StringIO`, as `csv` wants it."""

from typing import Self


class StringIO:
    def __init__(self, initial_value: str | None = "", newline: str | None = "\n") -> None:
        if newline not in ("", "\n"):
            raise ValueError("StringIO takes only newline='' here. Use text.replace() instead.")
        self._parts, self._size, self._position = [initial_value or ""], len(initial_value or ""), 0

    def getvalue(self) -> str:
        if len(self._parts) > 1:
            self._parts = ["".join(self._parts)]
        return self._parts[0]

    def write(self, text: str) -> int:
        start, self._position = self._position, self._position + len(text)
        if start == self._size:
            self._parts.append(text)
        else:
            old = self.getvalue().ljust(start, "\0")
            self._parts = [old[:start], text, old[self._position :]]
        self._size = max(self._size, self._position)
        return len(text)

    def read(self, size: int | None = -1) -> str:
        start = self._position
        text = self.getvalue()[start : None if size is None or size < 0 else start + size]
        self._position += len(text)
        return text

    def readline(self) -> str:
        end = self.getvalue().find("\n", self._position)
        return self.read(-1 if end < 0 else end + 1 - self._position)

    def readlines(self) -> list[str]:
        return list(self)

    def seek(self, position: int) -> int:
        self._position = position
        return position

    def close(self) -> None:
        pass

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        if line := self.readline():
            return line
        raise StopIteration

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        pass
