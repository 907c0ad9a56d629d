"""A reply, put together from the events of OpenAI's Responses API."""

from collections import defaultdict
from collections.abc import Callable

from prompt_objects.core.conversation import Call, Part, Reasoning, Text
from prompt_objects.core.model import Meter, Tokens
from prompt_objects.models import failures
from prompt_objects.models.apis.reply import OpenPart, Reply
from prompt_objects.models.endpoint import Endpoint
from prompt_objects.models.wire import Ending, Json, count

_ENDINGS: dict[str, Ending] = {
    **dict.fromkeys(("max_output_tokens", "reasoning_deadline_exceeded"), "length"),
    **dict.fromkeys(("failed", "cancelled"), "error"),
    "content_filter": "filtered",
}


class ResponsesReply(Reply):
    def __init__(self, server: Endpoint, on_text: Callable[[str], None], meter: Meter) -> None:
        super().__init__(server, on_text, meter)
        self._phases: dict[str, str] = {}
        self._refusal: list[str] = []
        # Open models send their reasoning itself, by item and paragraph, and want it back.
        self._raw: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))

    def add(self, event: Json) -> None:
        item_id = event.get("item_id", "")
        match str(event.get("type")).removeprefix("response."):
            case "output_text.delta":
                self._extend(self._part(Text, item_id, event.get("content_index")), event["delta"])
            case "function_call_arguments.delta" if call := self._open.get(item_id):
                self._extend(call, event["delta"])
            case "function_call_arguments.done" if call := self._open.get(item_id):
                self._complete(call, event.get("arguments"))
            case "reasoning_summary_part.added" | "reasoning_summary_text.delta":
                text = event["part"]["text"] if "part" in event else event["delta"]
                self._extend(self._part(Reasoning, item_id, event.get("summary_index")), text)
            case "reasoning_text.delta":
                self._part(Reasoning, item_id, 0)
                self._meter.add(len(event["delta"]) or 1)
                self._raw[item_id][event.get("content_index", 0)].append(event["delta"])
            case "output_item.added" | "output_item.done":
                self._add_item(event["item"], is_done=event["type"].endswith("done"))
            case "refusal.delta":
                self._meter.add(len(event["delta"]) or 1)
                self._refusal.append(event["delta"])
            case "refusal.done":
                self._refusal = [event["refusal"]]
            case "completed" | "incomplete" | "failed" as status:
                self._end(event["response"], event["response"].get("status") or status)
            case kind if kind == "error" or event.get("error"):
                raise failures.stream_error(self._server, event)

    def tokens(self) -> Tokens:
        details = self._usage.get("input_tokens_details")
        return Tokens(
            input=count(self._usage, "input_tokens"),
            output=count(self._usage, "output_tokens"),
            cache_read=count(details, "cached_tokens"),
            cache_write=count(details, "cache_write_tokens"),
        )

    def parts(self) -> list[Part]:
        for id, paragraphs in self._raw.items():
            raw = ["".join(each) for each in paragraphs.values()]
            self._part(Reasoning, id, 0).echo["details"] = {"raw_content": raw}
        for part in self._open.values():
            if part.kind is Text and (phase := self._phases.get(part.echo["id"])):
                part.echo["details"] = {"phase": phase}
        return super().parts()

    def _part(self, kind: type[Part], id: str, number: int | None) -> OpenPart:
        key = (kind, id, number or 0)
        return self._open.get(key) or self._start(key, OpenPart(kind, {"id": id}))

    def _add_item(self, item: Json, is_done: bool) -> None:
        match item:
            case {"type": "function_call"}:
                key = item.get("id") or item["call_id"]
                details = {"namespace": item["namespace"]} if item.get("namespace") else None
                echo = {"id": item.get("id"), "details": details}
                opened = OpenPart(Call, echo, item["call_id"], item["name"])
                self._complete(
                    self._open.get(key) or self._start(key, opened), item.get("arguments")
                )
            case {"type": "reasoning", "encrypted_content": str(encrypted)} if (
                is_done and encrypted
            ):
                self._part(Reasoning, item["id"], 0).echo["signature"] = encrypted
            case {"type": "message", "phase": "commentary" | "final_answer" as phase}:
                self._meter.add(1)
                self._phases[item["id"]] = phase

    def _complete(self, call: OpenPart, arguments: str | None) -> None:
        """Some servers stream only a part of the arguments, or none, before they send them all."""
        if arguments and arguments.startswith(so_far := "".join(call.pieces)):
            self._extend(call, arguments.removeprefix(so_far))

    def _end(self, response: Json, status: str) -> None:
        self._usage = dict(response.get("usage") or {})
        self.model = str(response.get("model") or "")
        self.terms = {"service_tier": tier} if (tier := response.get("service_tier")) else {}
        if error := response.get("error"):
            raise failures.stream_error(self._server, error)
        self.reason = (response.get("incomplete_details") or {}).get("reason") or status
        self.ending = _ENDINGS.get(self.reason, "stop")
        if self._refusal:
            self.reason, self.ending = "".join(self._refusal), "filtered"
