"""A scripted model that plays in a band, a piece for each template, and ports of our own."""

import json
import socket
from contextlib import ExitStack

from prompt_objects.app.admin.templates import template_path
from prompt_objects.environment.copies.create import create_environment
from prompt_objects.environment.home import Home
from prompt_objects.testing import calls, says

FORM = [
    {"name": "verse", "chords": [1, 6, 4, 5], "energy": 0.7},
    {"name": "chorus", "chords": [4, 5, 1, 1], "energy": 1},
]
# Each template's tempo, and the parts of its voices. All are written in eighths or sixteenths.
PIECES = {
    "chiptune": (140, {
        "lead": {"bars": ["5 . 5 6 8 _ 5 .", "3 4 5 8 10! _ . ."], "instrument": "pulse_reedy"},
        "harmony": {"bars": [". 3 . 5 . 3 . 5"], "instrument": "pulse_thin", "volume": 0.4},
        "bass": {"bars": ["1 8 1 8 1 8 1 8"], "instrument": "triangle", "volume": 1},
        "noise": {"bars": ["kick hat snare hat kick kick snare! hat?"], "volume": 1},
    }),
    "music": (104, {
        "kit": {"bars": ["kick+hat hat snare+hat hat kick kick snare! hat"], "volume": 1},
        "bass": {"bars": ["1 2 3 5"], "instrument": "round_bass", "volume": 1},
        "keys": {"bars": [". 1 . . 1! _ . 1"], "instrument": "piano_chords", "volume": 1},
    }),
    "music-beginner": (84, {
        "pad": {"bars": ["1"], "instrument": "warm_pad"},
        "bass": {"bars": ["1 _ _ v5"], "instrument": "soft_bass"},
        "keys": {"bars": ["3 _ . 2", "3 _ 5? _"], "instrument": "nylon", "volume": 0.5},
        "brushes": {"bars": ["thump tick brush tick"], "volume": 0.6},
    }),
    "music-pro": (124, {
        "drums": {
            "bars": ["kick [. hat] kick+snare <[hat? hat] [elec_wood sn_dub]>"],
            "volume": 1,
            "gate": 0.8,
        },
        "bass": {
            "bars": ["[. 1] [1 8] [. 1] <[b7 8] [5 3]>"],
            "instrument": "acid",
            "gate": 0.4,
            "params": {"cutoff": 100},
        },
        "chords": {"bars": [". [. 3+5+7] . <3+7+9 [3+5+7 .]>"], "instrument": "stab", "gate": 0.4},
        "lead": {
            "bars": ["5 [. 8] <7 9> _"],
            "instrument": "wire",
            "transforms": [{"op": "reverse", "every": 2}, {"op": "rotate", "every": 4}],
        },
    }),
}  # fmt: skip


def create(template):
    return create_environment(Home(), template, template_path(template))


def steps(*each):
    """A message that has `perform` make these (name, arguments) calls, one after another."""
    return json.dumps(each)


def perform(seen):
    """Answers with the last call's result. To any other message it says that it listens."""
    turn = max(index for index, each in enumerate(seen.messages) if each.role == "user")
    text = seen.messages[turn].text
    if "[[" not in text:
        return says("Listening.")
    wanted, _ = json.JSONDecoder().raw_decode(text[text.index("[[") :])
    made = sum(each.role == "tool" for each in seen.messages[turn:])
    if made == len(wanted):
        return says(seen.results[0])
    return calls(wanted[made][0], **wanted[made][1])


def contract(**changes):
    basics = {"title": "Test card", "brief": "Plain", "key": "A", "scale": "minor", "tempo": 100}
    return "set_contract", basics | {"form": FORM} | changes


def play(template, part):
    return "play_pattern" if template == "music-pro" else "play_part", part


def opening(template):
    """The message for the conductor that starts this template's piece."""
    tempo, parts = PIECES[template]
    wanted = [contract(tempo=tempo)]
    for voice, part in parts.items():
        turn = [play(template, part)]
        if template == "music":
            words = {"name": voice, "description": "A voice", "body": f"You play {voice}."}
            kind = {"type": "object", "capabilities": ["listen", "play_part"]}
            wanted.append(("create_capability", words | kind))
        if part.get("instrument") == "wire":
            turn.insert(0, ("define_patch", {"name": "wire", "synth": "pulse"}))
        wanted.append((voice, {"message": steps(*turn)}))
    return steps(*wanted, ("listen", {}))


def udp_socket():
    made = socket.socket(type=socket.SOCK_DGRAM)
    made.bind(("127.0.0.1", 0))
    return made


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(udp_socket()).getsockname()[1] for _ in range(count)]
