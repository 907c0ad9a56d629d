"""Environments from the ARC templates, and loopback servers for them to talk to."""

import json
import threading
from contextlib import asynccontextmanager, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.growing import result_of

from prompt_objects import Environment
from prompt_objects.app.admin.templates import template_path
from prompt_objects.environment.copies.create import create_environment
from prompt_objects.environment.home import Home

DYE = "return [[row[0] if v == 8 else v for v in row] for row in grid]"
"""The rule of the shipped task `dye`."""


def create(template):
    return create_environment(Home(), "arc", template_path(template)).root


def candidate(name, body):
    """The arguments of `create_capability`."""
    code = f"def {name}(grid: list[list[int]]):\n    {body}"
    return {"type": "primitive", "name": name, "description": "A candidate", "code": code}


@asynccontextmanager
async def team(model):
    """`await ask("solver", "capability", ...)` gives the result of one call."""
    async with Environment("arc") as env:

        async def ask(po_name, capability, /, **arguments):
            return await result_of(env, model, po_name, capability, **arguments)

        ask.env = env
        yield ask


@contextmanager
def loopback(answer):
    """`answer(path, headers, body)` gives a status, a body and headers, or None to hang up."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            sent = self.rfile.read(int(self.headers.get("content-length", 0)))
            if not (reply := answer(self.path, self.headers, json.loads(sent or "null"))):
                return
            status, body, headers = reply
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

        do_POST = do_GET

        def log_message(self, *_): ...

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Arcade:
    """A stand-in for the ARC-AGI-3 service, where each action moves a dot to the right.

    `troubles` are given in place of the next replies to commands. One that is callable is called.
    """

    def __init__(self):
        self.seen, self.troubles, self.x, self.cards = [], [], 0, []

    @property
    def commands(self):
        return [path.rpartition("/")[2] for path, _, _ in self.seen if "/cmd/" in path]

    def __call__(self, path, headers, body):
        self.seen.append((path, headers, body))
        match path.split("/")[2:]:
            case ["games"]:
                reply = [{"game_id": "dot-1"}]
            case ["scorecard", "open"]:
                self.cards.append(card := f"card{len(self.seen)}")
                reply = {"card_id": card}
            case ["scorecard", card]:
                if card not in self.cards:
                    return 404, {"error": "SERVER_ERROR", "message": "not found"}, {}
                reply = {"card_id": card, "score": 0}
            case ["cmd", _] if self.troubles:
                trouble = self.troubles.pop(0)
                return trouble() if callable(trouble) else trouble
            case ["cmd", name]:
                self.x = 0 if name == "RESET" else self.x + 1
                frame = [[9 if (x, y) == (self.x, 2) else 5 for x in range(64)] for y in range(64)]
                reply = {"guid": "g1", "frame": [frame], "state": "NOT_FINISHED", "win_levels": 1}
                reply |= {"levels_completed": 0, "available_actions": [1, 2, 3, 4, 5, 6, 7]}
        return 200, reply, {"Set-Cookie": f"AWSALB=node{len(self.seen)}; Path=/"}
