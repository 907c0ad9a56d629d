"""The arc-agi-3 template, with a scripted model and a stand-in for the service."""

import json
import threading

import pytest
from support.arc import Arcade, create, loopback, team
from support.growing import answer, attempt
from support.server import Server
from support.waiting import PATIENCE, wait_until

from prompt_objects.testing import calls, says

KEY = "arc-key-0123456789"


@pytest.fixture(autouse=True)
def arcade(project, monkeypatch):
    create("arc-agi-3")
    monkeypatch.setenv("ARC_API_KEY", KEY)
    with loopback(made := Arcade()) as url:
        monkeypatch.setenv("ARC_BASE_URL", url)
        yield made


async def test_all_actions_are_sent_with_the_key_and_the_last_cookie(model, arcade):
    async with team(model) as ask:
        board = await ask("player", "start_game", game_id="DOT")
        assert "Columns, by x: 0 1-63\ny 0-1   55\ny 2     95\ny 3-63  55\n" in board
    async with team(model) as ask:
        actions = ["ACTION1", "action2", "3", "ACTION4", "ACTION5", "ACTION6 12 30", "ACTION7"]
        moves = await ask("player", "act", actions=actions, reasoning="To see")
        assert "6. ACTION6 12 30: colour 9 moved x+1 y+0 to x 6 y 2\n" in moves
        await ask("analyst", "set_env_data", key="notes:dot-1:controls", value="All go right")
        assert "controls: All go right" in await ask("strategist", "look")
        assert await ask("analyst", "recent_moves") in moves
    assert arcade.commands == ["RESET", *(f"ACTION{n}" for n in range(1, 8))]
    click = {"game_id": "dot-1", "guid": "g1", "x": 12, "y": 30, "reasoning": {"text": "To see"}}
    assert arcade.seen[-2][2] == click
    for number, (_, headers, _) in enumerate(arcade.seen[1:], 1):
        assert (headers["cookie"], headers["x-api-key"]) == (f"AWSALB=node{number}", KEY)


async def test_what_would_waste_the_game_is_not_sent(model, arcade):
    async with team(model) as ask:
        assert "No game is in play" in await ask("player", "act", actions=["ACTION1"])
        assert "Choose: dot-1" in await ask("player", "start_game", game_id="dash")
        await ask("player", "start_game", game_id="dot-1")
        for wrong in ("ACTION6", "ACTION6 64 1", "ACTION8", "ACTION1 2 3", "RESET"):
            assert "none was sent" in await ask("player", "act", actions=["ACTION1", wrong])
        assert "whole game" in await ask("player", "reset_level")
    assert arcade.commands == ["RESET"]


@pytest.mark.parametrize("trouble", [None, (502, b"<html>", {}), (200, b'{"gui', {})])
async def test_an_action_with_no_clear_answer_is_not_sent_again(model, arcade, trouble):
    async with team(model) as ask:
        await ask("player", "start_game", game_id="dot")
        arcade.troubles.append(trouble)
        assert "outcome is unknown" in await ask("player", "act", actions=["ACTION1", "ACTION2"])
        assert "may or may not" in await ask("analyst", "recent_moves")
    assert arcade.commands == ["RESET", "ACTION1"]


async def test_an_action_that_the_rate_limit_turned_away_is_made_once(model, arcade):
    async with team(model) as ask:
        await ask("player", "start_game", game_id="dot")
        limited = (429, {"error": "RATE_LIMIT_EXCEEDED"}, {"retry-after": "0"})
        arcade.troubles += [limited] * 2
        assert "1 actions" in await ask("player", "act", actions=["ACTION1"])
        arcade.troubles += [limited] * 5
        assert "429: RATE_LIMIT_EXCEEDED" in await ask("player", "act", actions=["ACTION1"])
    assert arcade.x == 1


@pytest.mark.process
def test_a_crash_during_an_action_does_not_repeat_it(model, arcade):
    with Server("arc") as server:
        model.script(calls("start_game", game_id="dot"), says("Begun."))
        server.send("player", "Begin")
        killed = threading.Event()
        arcade.troubles.append(lambda: killed.wait(PATIENCE) and None)
        model.script(calls("act", actions=["ACTION1"]), says("Oh."))
        server.send("player", "Move", wait=False)
        wait_until(lambda: "ACTION1" in arcade.commands)
        server.kill()
        killed.set()
        server.start()
        model.wait_for_requests(4)
    assert "outcome unknown" in model.requests[-1].results[0]
    assert arcade.commands == ["RESET", "ACTION1"]


async def test_a_scorecard_that_the_server_closed_is_replaced(model, arcade):
    async with team(model) as ask:
        await ask("player", "open_scorecard", tags=["mine"])
        assert "Close it first" in await ask("player", "open_scorecard")
        await ask("player", "start_game", game_id="dot")
        assert len(arcade.cards) == 1
        arcade.cards.clear()
        await ask("player", "start_game", game_id="dot")
    assert [arcade.seen[-1][2]["card_id"]] == arcade.cards


async def test_a_key_that_a_person_gives_is_used_and_never_shown(model, arcade, monkeypatch):
    monkeypatch.delenv("ARC_API_KEY")
    async with team(model) as ask:
        question = {"question": "Key?", "secret": True, "name": "ARC_API_KEY"}
        await answer(ask.env, await attempt(ask.env, model, "player", "ask_human", **question), KEY)
        arcade.troubles.append((401, {"message": f"{KEY} is wrong"}, {}))
        assert "Check ARC_API_KEY" in await ask("player", "start_game", game_id="dot")
    assert arcade.seen[-1][1]["x-api-key"] == KEY
    assert KEY not in json.dumps([seen.body for seen in model.requests])
