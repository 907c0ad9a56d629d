"""What the streamed replies of both APIs share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from prompt_objects.core.conversation import Call, Part, Reasoning, Text
from prompt_objects.core.model import Meter, Tokens
from prompt_objects.models.endpoint import Endpoint
from prompt_objects.models.wire import Ending, Json


@dataclass
class OpenPart:
    """A part whose text is still arriving.

    An echo has the keys `id`, `signature` and `details`, as in `hosted.messages`. Journals hold
    them, so they cannot change.
    """

    kind: type[Part]
    echo: Json = field(default_factory=dict)
    call_id: str = ""
    name: str = ""
    pieces: list[str] = field(default_factory=list)

    def whole(self) -> Part:
        text, echo = "".join(self.pieces), {k: v for k, v in self.echo.items() if v} or None
        if self.kind is Call:
            return Call(id=self.call_id, name=self.name, arguments=text or "{}", echo=echo)
        return Text(text=text, echo=echo) if self.kind is Text else Reasoning(text=text, echo=echo)


class Reply(ABC):
    """A reply, put together from the events of a stream. Unknown events are passed over."""

    def __init__(self, server: Endpoint, on_text: Callable[[str], None], meter: Meter) -> None:
        self.ending: Ending | None = None
        self.reason = ""
        """For the ending, in the provider's words."""
        self.model = ""
        """The one that answered, if the provider names it."""
        self.terms: Json = {}
        """What its price depends on beside the tokens, such as the tier of service."""
        self._server, self._on_text, self._meter = server, on_text, meter
        self._open: dict[Hashable, OpenPart] = {}
        self._usage: Json = {}

    @abstractmethod
    def add(self, event: Json) -> None: ...

    @abstractmethod
    def tokens(self) -> Tokens: ...

    def parts(self) -> list[Part]:
        return [p.whole() for p in self._open.values() if p.pieces or p.kind is not Text]

    def _start(self, key: Hashable, part: OpenPart) -> OpenPart:
        """Everything that is kept counts against the limit on a reply, so that any stream ends."""
        self._meter.add(1 + len(part.name))
        self._open[key] = part
        return part

    def _extend(self, part: OpenPart, text: str | None) -> None:
        self._meter.add(len(text or "") or 1)
        if text:
            part.pieces.append(text)
            if part.kind is Text:
                self._on_text(text)
