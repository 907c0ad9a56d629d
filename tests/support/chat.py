"""A conversation with one model through `ModelPool`, with no runtime in between."""

import asyncio
import json
from contextlib import contextmanager

import pytest
from pydantic import TypeAdapter

from prompt_objects.core.conversation import AssistantTurn, CallResult, Part, ResultsTurn, UserTurn
from prompt_objects.core.model import ModelError, ModelRequest, Tool
from prompt_objects.models.pool import ModelPool

READ_FILE = Tool(
    "read_file",
    "Read a text file.",
    {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]},
)
AWS_LOGIN = {
    "AWS_ACCESS_KEY_ID": "AKIA-of-the-test",
    "AWS_SECRET_ACCESS_KEY": "aws-secret-of-the-test",
    "AWS_REGION": "eu-west-1",
}
PARTS = TypeAdapter(tuple[Part, ...])


class Chat:
    def __init__(self, run, spec, variables, **options):
        self.run = run
        self.spec = spec
        self.variables = variables
        self.options = options
        self.models = ModelPool(lambda: self.variables, **options)
        self.system = "You are terse."
        self.tools = [READ_FILE]
        self.asked = {}
        self.turns = []
        self.blobs = {}
        self.streamed = []

    @property
    def model(self):
        return self.run(self.models.get(self.spec))

    @property
    def request(self):
        turns, read_blob = list(self.turns), self.blobs.__getitem__
        return ModelRequest(self.system, turns, self.tools, read_blob, **self.asked)

    def step(self):
        self.streamed = []
        model = self.model
        self.meter = (request := self.request).meter
        reply = self.run(model.complete(request, self.streamed.append))
        if reply.parts:
            # Like the journal: parts pass through JSON, and every call has an id.
            parts = json.loads(PARTS.dump_json(reply.parts))
            for number, part in enumerate(parts):
                if part.get("id") == "":
                    part["id"] = f"call_{len(self.turns)}_{number}"
            self.turns.append(AssistantTurn(model.id, PARTS.validate_python(parts)))
        return reply

    def say(self, text, *images):
        self.turns.append(UserTurn(text, images))
        return self.step()

    def give(self, *texts, **fields):
        calls = self.turns[-1].calls
        pairs = zip(calls, texts, strict=True)
        self.turns.append(
            ResultsTurn(tuple(CallResult(c.id, c.name, t, **fields) for c, t in pairs))
        )
        return self.step()

    def failure(self, text="Hello"):
        with pytest.raises(ModelError) as caught:
            self.say(text)
        assert "\n" not in str(caught.value)
        return caught.value

    @property
    def called(self):
        return [(call.name, json.loads(call.arguments)) for call in self.turns[-1].calls]

    def restart(self):
        self.run(self.models.aclose())
        self.models = ModelPool(lambda: self.variables, **self.options)


@contextmanager
def chatting(spec, variables, **options):
    with asyncio.Runner() as runner:
        chat = Chat(runner.run, spec, variables, **options)
        try:
            yield chat
        finally:
            runner.run(chat.models.aclose())
