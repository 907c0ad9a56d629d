"""Scorecards. A workspace has at most one open."""

from typing import Any
from urllib.parse import quote

from arc_api import RESOURCE, Refused, request

from prompt_objects import Context, PromptObjectsError, primitive

_CARD = "scorecard"


@primitive(resource=RESOURCE)
async def open_scorecard(ctx: Context, tags: list[str] | None = None) -> str:
    """Open a scorecard with tags of your own. Without this, start_game opens one."""
    if card := await _open_card(ctx):
        raise PromptObjectsError(f"Scorecard {card} is open. Close it first.")
    return f"Opened scorecard {await _new_card(ctx, tags or [])}."


@primitive(repeatable=True, guarded=True, resource=RESOURCE)
async def get_scorecard(ctx: Context) -> str:
    """The scores so far."""
    return _scores(await request(ctx, f"scorecard/{quote(await _card(ctx), safe='')}"))


@primitive(resource=RESOURCE)
async def close_scorecard(ctx: Context) -> str:
    """Make the scores final. The games on the scorecard cannot be continued."""
    scores = _scores(await request(ctx, "scorecard/close", {"card_id": await _card(ctx)}))
    await ctx.env_data.put("last_scores", scores, "The last closed scorecard")
    await ctx.env_data.delete(_CARD)
    return scores


async def card_to_play_on(ctx: Context) -> str:
    return await _open_card(ctx) or await _new_card(ctx, [])


async def _card(ctx: Context) -> str:
    if not (card := await ctx.env_data.get(_CARD)):
        raise PromptObjectsError("No scorecard is open. start_game opens one.")
    return str(card)


async def _open_card(ctx: Context) -> str | None:
    """The server closes a scorecard that lies idle, so it is asked."""
    if not (card := str(await ctx.env_data.get(_CARD) or "")):
        return None
    try:
        await request(ctx, f"scorecard/{quote(card, safe='')}")
    except Refused as error:
        if error.status == 404:
            return None
        if error.status != 403:  # which a competition answers for an open one
            raise
    return card


async def _new_card(ctx: Context, tags: list[str]) -> str:
    card: str = (await request(ctx, "scorecard/open", {"tags": tags}))["card_id"]
    await ctx.env_data.put(_CARD, card, "The id of the open scorecard")
    return card


def _scores(card: dict[str, Any]) -> str:
    games = [
        f"{each['id']}: score {each['score']:g}, {each['levels_completed']} of "
        f"{each['level_count']} levels, {each['actions']} actions"
        for each in card.get("environments", [])
    ]
    return "\n".join([f"Scorecard {card['card_id']}: score {card['score']:g}", *games])
