"""Loaded by schemathesis. It steers requests to things that exist, and keeps them on loopback."""

import json
import os
import random

import schemathesis

KNOWN = json.loads(os.environ["KNOWN_VALUES"])
rng = random.Random(0)


@schemathesis.hook
def before_call(_, case, kwargs):
    body = case.body if isinstance(case.body, dict) else {}
    if isinstance(body.get("base_url"), str):  # the server would connect to it
        is_ollama = body.get("provider") == "ollama"
        body["base_url"] = os.environ["OLLAMA_HOST" if is_ollama else "PROMPT_OBJECTS_BASE_URL"]
    if case.method == "DELETE":
        return
    for given in (case.path_parameters or {}, case.query or {}, body):
        for name in sorted(given.keys() & KNOWN.keys()):
            if rng.random() < 0.7:
                given[name] = KNOWN[name]
