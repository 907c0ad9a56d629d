"""Serve one fixed script in a process of its own, so that a benchmark does not count its CPU."""

import argparse
import json
import threading
from contextlib import suppress

from prompt_objects.testing import Reply, ScriptedModel, Seen, calls, says


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m prompt_objects.testing",
        description="Run a scripted model. Prints its variables as one line of JSON.",
    )
    parser.add_argument("--port", type=int, default=0, help="default: a free one")
    parser.add_argument("--text", default="This is a scripted reply.", help="the answer")
    parser.add_argument("--chunks", type=int, default=1, help="pieces to stream the answer in")
    parser.add_argument("--delay", type=float, default=0, help="seconds before each reply")
    parser.add_argument("--call", metavar="TOOL", help="call this tool first, where it is offered")
    parser.add_argument("--arguments", default="{}", metavar="JSON", help="for that call")
    parser.add_argument("--steps", type=int, default=1, help="times to call it for each message")
    options = parser.parse_args()

    def reply(seen: Seen) -> Reply:
        made = sum(message.role == "assistant" for message in seen.since("user"))
        if options.call in seen.tools and made < options.steps:
            arguments = options.arguments.replace("{step}", str(made + 1))
            return calls(options.call, arguments).after(options.delay)
        return says(options.text).in_chunks(options.chunks).after(options.delay)

    with ScriptedModel(options.port, record=False) as model, suppress(KeyboardInterrupt):
        model.respond(reply)
        print(json.dumps(model.environ()), flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    main()
