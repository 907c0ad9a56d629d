"""Starting a game, making moves and looking at the board.

None of those that send a command is repeatable, so a crash never makes a move twice.
"""

import re
from typing import Annotated, Any

from arc_api import RESOURCE, Refused, Unanswered, request
from arc_cards import card_to_play_on
from arc_game import GAME, Game
from grids import page
from pydantic import Field

from prompt_objects import Context, PromptObjectsError, primitive

_ACTION = re.compile(
    r"(?:action)?[ _]?(?:([1-57])|6\W+(?:x\W*)?(\d\d?)\W+(?:y\W*)?(\d\d?)\)?)", re.I
)
_UNKNOWN = "Its outcome is unknown. It was not sent again; the next change may include its effect."


@primitive(repeatable=True, guarded=True, resource=RESOURCE)
async def list_games(ctx: Context) -> str:
    """List the ids of the games that can be played."""
    return "\n".join(await _game_ids(ctx)) or "The server has no games."


@primitive(resource=RESOURCE)
async def start_game(ctx: Context, game_id: str) -> str:
    """Begin a game at level 1, in place of the one in play. Opens a scorecard if needed."""
    ids, wanted = await _game_ids(ctx), game_id.strip().lower()
    matches = [each for each in ids if wanted in (each.lower(), each.lower().partition("-")[0])]
    if len(matches) != 1:
        raise PromptObjectsError(f"{game_id!r} does not name one game. Choose: {', '.join(ids)}.")
    game = Game(game_id=matches[0], card_id=await card_to_play_on(ctx))
    game.take(await request(ctx, "cmd/RESET", {"game_id": game.game_id, "card_id": game.card_id}))
    await game.save(ctx)
    await ctx.render_artifact("ARC-AGI-3 board", page("board.jsx"), data_keys=[GAME, "notes:*"])
    return await game.described(ctx)


@primitive(resource=RESOURCE)
async def act(
    ctx: Context,
    actions: Annotated[list[str], Field(min_length=1, max_length=20)],
    reasoning: Annotated[str, Field(max_length=1000)] = "",
) -> str:
    """Make moves in order, such as ["ACTION1", "ACTION6 12 30"], where ACTION6 clicks at x and y.
    Shows what each changed, and stops early when a level or the game ends."""
    game = await Game.load(ctx)
    if game.state != "NOT_FINISHED":
        raise PromptObjectsError(f"The game is at {game.state}. Use reset_level or start_game.")
    planned, level, lines = [_parsed(each, game) for each in actions], game.levels_completed, []
    for name, place in planned:
        body = place | ({"reasoning": {"text": reasoning}} if reasoning else {})
        try:
            lines.append(await _move(ctx, game, name, body))
        except (Refused, Unanswered) as error:
            raise PromptObjectsError("\n".join([f"Stopped at {name}. {error}", *lines])) from None
        if game.levels_completed != level or game.state != "NOT_FINISHED":
            break
    if unsent := len(planned) - len(lines):
        lines.append(f"The last {unsent} of your actions were not sent.")
    is_new_level = game.levels_completed != level and game.state == "NOT_FINISHED"
    return "\n".join([*lines, game.status, *([game.board] if is_new_level else [])])


@primitive(resource=RESOURCE)
async def reset_level(ctx: Context, force: bool = False) -> str:
    """Begin this level again, as you must after GAME_OVER. Finished levels are kept."""
    game = await Game.load(ctx)
    if not force and (not game.has_moved or game.state == "WIN"):
        raise PromptObjectsError(
            "A reset now may restart the whole game. If you accept that, give force=true."
        )
    await _move(ctx, game, "RESET", {"card_id": game.card_id})
    return f"{game.status}\n{game.board}"


@primitive(repeatable=True)
async def look(ctx: Context) -> str:
    """The board as last seen, its shapes and the team's notes. Costs no action."""
    return await (await Game.load(ctx)).described(ctx)


@primitive(repeatable=True)
async def recent_moves(ctx: Context) -> str:
    """The latest moves, and what each changed."""
    return "\n".join((await Game.load(ctx)).moves) or "No move has been made."


async def _game_ids(ctx: Context) -> list[str]:
    return sorted(each["game_id"] for each in await request(ctx, "games"))


def _parsed(action: str, game: Game) -> tuple[str, dict[str, Any]]:
    """All actions are checked before the first is sent: a bad one would count on the scorecard."""
    match = _ACTION.fullmatch(action.strip()[:40])
    place = {"x": int(match[2]), "y": int(match[3])} if match and match[2] else {}
    if not match or max(place.values(), default=0) > 63:
        raise PromptObjectsError(
            f"{action[:40]!r} is not an action, so none was sent. Write ACTION1 to ACTION7, with "
            "an x and a y from 0 to 63 after ACTION6."
        )
    number = int(match[1] or 6)
    if game.available_actions and number not in game.available_actions:
        raise PromptObjectsError(
            f"ACTION{number} is not available, so none was sent. {game.status}"
        )
    return f"ACTION{number}", place


async def _move(ctx: Context, game: Game, name: str, body: dict[str, Any]) -> str:
    shown, level = f"{name} {body['x']} {body['y']}" if "x" in body else name, game.levels_completed
    try:
        reply = await request(
            ctx, f"cmd/{name}", {"game_id": game.game_id, "guid": game.guid} | body
        )
    except Unanswered as error:
        # The level may have begun anew, so moves are let through and a reset is not.
        game.state, game.has_moved = "NOT_FINISHED", False
        game.record(shown, "No answer, so it may or may not have happened.")
        await game.save(ctx)
        raise Unanswered(f"{error} {_UNKNOWN}") from None
    line = game.record(shown, game.take(reply))
    game.has_moved = name != "RESET" and game.levels_completed == level
    await game.save(ctx)
    return line
