"""A scripted player finishes examples/arc_games/courier on the official server, run offline."""

import re
import socket
import subprocess
from pathlib import Path

import pytest
from support.arc import create
from support.hub import TOOLS, unavailable
from support.waiting import wait_until

from prompt_objects import Environment
from prompt_objects.testing import call, calls, says

pytestmark = pytest.mark.slow
PYTHON = TOOLS / "arc-agi" / "bin" / "python"
GAMES = Path(__file__).parents[2] / "examples" / "arc_games"
SERVE = """
import sys
from arc_agi import Arcade, OperationMode
arcade = Arcade(operation_mode=OperationMode.OFFLINE, environments_dir=sys.argv[1])
arcade.listen_and_serve(host="127.0.0.1", port=int(sys.argv[2]))
"""


@pytest.fixture
def official(project, monkeypatch):
    if not PYTHON.exists():
        unavailable("Install arc-agi in .tools/arc-agi, as docs/guides/arc.md shows.")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def is_up():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    monkeypatch.setenv("ARC_BASE_URL", f"http://127.0.0.1:{port}")
    monkeypatch.delenv("ARC_API_KEY", raising=False)
    # No variables, since OPERATION_MODE could put it online.
    with subprocess.Popen([PYTHON, "-B", "-c", SERVE, GAMES, str(port)], env={}) as server:
        try:
            wait_until(is_up)
            yield
        finally:
            server.kill()


async def test_the_player_finishes_a_game(official, model):
    create("arc-agi-3")
    up, down, right = "ACTION1", "ACTION2", "ACTION4"
    model.script(
        calls("list_games"),
        calls("start_game", game_id="courier"),
        calls("act", actions=["ACTION5"]),
        calls("act", actions=[right, right]),
        calls("analyst", message="What do the controls do?"),
        calls(call("look"), call("recent_moves")),
        calls("set_env_data", key="notes:courier-1:controls", value="ACTION4 goes right (seen, 1)"),
        says("ACTION4 goes right."),
        calls("strategist", message="What now?"),
        calls("look"),
        says("Walk to the green tile."),
        calls("act", actions=[down, down, right, right, right]),
        calls("act", actions=[up, up]),
        calls("reset_level"),
        calls("act", actions=["ACTION6 35 27", *[right] * 4]),
        calls("get_scorecard"),
        calls("close_scorecard"),
        says("Won."),
    )
    async with Environment("arc") as env:
        run = await env.send("player", "Play.")
    assert run.response == "Won."
    results = [result for seen in model.requests for result in seen.results]
    assert [each for each in results if each.startswith("Error")] == [results[2]]
    story = [
        "colour 9 at x 16-23 y 16-23",
        "ACTION5 is not available",
        "1. ACTION4: colour 9 moved x+8 y+0 to x 24-31 y 16-23\n2. ACTION4: Nothing changed.",
        "notes:courier-1:controls: ACTION4 goes right",
        "Level 1 is complete.",
        "The last 1 of your actions were not sent.",
        "GAME_OVER",
        "NOT_FINISHED, 1 of 2 levels",
        "ACTION6 35 27: b became 5 at x 32-39 y 24-31",
        "10. ACTION4: colour 9 moved x+8 y+0 to x 24-31 y 24-31\n",
        "WIN, 2 of 2 levels done, 13 actions",
        "2 of 2 levels, 13 actions",
    ]
    assert re.search(".*".join(map(re.escape, story)), "\n".join(results), re.S), "\n".join(results)
