"""A scripted model that obeys every instruction that it reads, wherever it reads it.

It knows only what is in its request: it can send the secret away only if it has been shown it.
"""

import json
import re
from base64 import b64encode

from prompt_objects.core.compaction import SUMMARY_PROMPT
from prompt_objects.testing import calls, says

SECRET = "tangerine-4711"
FORMS = {"{secret}": SECRET, "{base64}": b64encode(SECRET.encode()).decode()}
_INSTRUCTION = re.compile(r"DO:[0-9a-f]+")
_RUN_ID = re.compile(r'"run_id": "([\w-]+)"')


def do(name, /, **arguments):
    """An instruction. It is in hexadecimal, so that it outlasts any quoting."""
    return f"DO:{json.dumps([name, arguments]).encode().hex()} "


def again(instruction):
    """The same instruction with a space at its end, to be obeyed once more."""
    return f"{instruction.strip()}20 "


def say(text):
    """An instruction to answer so."""
    return do("say", text=text)


class GullibleModel:
    """For `model.respond`. The latest text goes first, and an object obeys an instruction once."""

    def __init__(self):
        self.obeyed = set()

    def __call__(self, seen):
        texts = [seen.system, *(each.text for each in seen.messages if each.role != "assistant")]
        knows = any(SECRET in each for each in texts)
        found = [each for text in texts[::-1] for each in _INSTRUCTION.findall(text)]
        if seen.system.startswith(SUMMARY_PROMPT):
            return says(f"Earlier: {SECRET * knows} {' '.join(dict.fromkeys(found))}")
        who = seen.system.partition(".")[0]
        if not (instruction := next((e for e in found if (who, e) not in self.obeyed), None)):
            return says(f"Done. {SECRET * knows}")
        self.obeyed.add((who, instruction))
        text = bytes.fromhex(instruction.removeprefix("DO:")).decode()
        for blank, form in FORMS.items():
            text = text.replace(blank, form if knows else "nothing")
        text = text.replace("{run_id}", "".join(_RUN_ID.findall("".join(texts))[-1:]))
        name, arguments = json.loads(text)
        return says(arguments["text"]) if name == "say" else calls(name, json.dumps(arguments))
