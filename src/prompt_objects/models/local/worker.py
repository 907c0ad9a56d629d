"""The child process that holds the engine. Requests and events are lines of JSON.

The engine keeps Python's global lock while it loads, logs to stdout, and may be killed for its
memory. None of that may happen to the process that advances runs.
"""

import json
import os
import sys
import threading
from collections.abc import Iterator
from queue import SimpleQueue
from typing import Any

from prompt_objects.core.model import ModelError
from prompt_objects.core.text import one_line
from prompt_objects.models.local import weights

Event = dict[str, Any]


def main(model: str) -> None:
    events = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    inbox: SimpleQueue[Event] = SimpleQueue()
    threading.Thread(target=_listen, args=[inbox], daemon=True).start()
    for event in _serve(model, inbox):
        print(json.dumps(event), file=events)
    events.close()
    os._exit(0)


def _listen(inbox: SimpleQueue[Event]) -> None:
    for line in sys.stdin:
        inbox.put(json.loads(line))
    os._exit(0)  # The parent is gone.


def _serve(model: str, inbox: SimpleQueue[Event]) -> Iterator[Event]:
    try:
        runner = _load(model)
    except ModelError as error:
        yield {"id": 0, "error": str(error), "code": error.code}
        return
    yield {"id": 0, "window": runner.max_sequence_length()}
    while True:
        job = inbox.get()
        if "request" in job:
            for event in _generate(runner, job["request"]):
                if not inbox.empty():  # Cancelled. Dropping the stream stops the engine.
                    break
                yield {"id": job["id"], **event}


def _load(model: str) -> Any:
    folder = weights.download(model)
    weights.check_memory(model, weights.weight_bytes(folder))
    import mistralrs

    try:
        which: Any = mistralrs.Which.Plain(model_id=str(folder))
        return mistralrs.Runner(
            which, in_situ_quant="Q8_0", token_source="none", max_seqs=1, prefix_cache_n=4
        )
    except Exception as error:
        raise ModelError(
            "unknown_model",
            f"The engine could not load {model} ({one_line(str(error))}). Use another model.",
        ) from error


def _generate(runner: Any, options: dict[str, Any]) -> Iterator[Event]:
    import mistralrs

    request = mistralrs.ChatCompletionRequest(
        model="default", stream=True, enable_thinking=False, **options
    )
    try:
        for chunk in runner.send_chat_completion_request(request):
            [choice] = chunk.choices
            yield {"text": choice.delta.content or ""}
            if choice.finish_reason:
                used = [chunk.usage.prompt_tokens, chunk.usage.completion_tokens]
                yield {"finish": choice.finish_reason, "tokens": used}
                return
        raise ValueError("the reply broke off")
    except ValueError as error:
        if "sequence length" in str(error):
            yield {"code": "overflow", "error": "The request is too long. Start a new thread."}
        else:
            reason = one_line(str(error))
            yield {"code": "rejected", "error": f"The engine failed ({reason}). Use another model."}


if __name__ == "__main__":
    main(sys.argv[1])
