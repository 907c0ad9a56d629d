"""Just enough HTTP/1.1 to stream a reply, to break it off, and to see a client hang up."""

import asyncio
import io
import json
from dataclasses import dataclass
from email.message import Message
from http import HTTPStatus
from http.client import parse_headers
from urllib.parse import unquote, urlsplit


@dataclass(frozen=True)
class Exchange:
    path: str
    query: str
    headers: Message
    body: bytes
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    @classmethod
    async def read(cls, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> "Exchange":
        first, _, rest = (await reader.readuntil(b"\r\n\r\n")).partition(b"\r\n")
        headers = parse_headers(io.BytesIO(rest))
        body = await reader.readexactly(int(headers.get("content-length", 0)))
        target = urlsplit(first.split()[1].decode())
        return cls(unquote(target.path), target.query, headers, body, reader, writer)

    def start(self, status: int, headers: dict[str, str]) -> None:
        phrase = next((each.phrase for each in HTTPStatus if each == status), "Error")
        lines = [f"HTTP/1.1 {status} {phrase}", "transfer-encoding: chunked"]
        lines += [f"{name}: {value}" for name, value in headers.items()]
        self.writer.write("\r\n".join([*lines, "", ""]).encode())

    def send(self, text: str | bytes) -> None:
        """Send one chunk. An empty one ends the response."""
        if self.writer.is_closing():
            raise ConnectionResetError
        data = text.encode() if isinstance(text, str) else text
        self.writer.write(b"%x\r\n%b\r\n" % (len(data), data))

    def send_json(self, status: int, value: object, headers: dict[str, str] | None = None) -> None:
        self.start(status, {"content-type": "application/json", **(headers or {})})
        self.send(json.dumps(value))
        self.send("")

    async def wait(self, seconds: float) -> None:
        """Let time pass, but raise if the client hangs up meanwhile."""
        try:
            async with asyncio.timeout(seconds):
                await self.reader.read(1)
        except TimeoutError:
            return
        raise ConnectionResetError
