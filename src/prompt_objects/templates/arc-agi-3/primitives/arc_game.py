"""The game in play, as env_data holds it for all objects and for the artifact."""

import json
from typing import Any, Self

from arc_frames import LEGEND, change, compact, inventory
from grids import Grid
from pydantic import BaseModel, ValidationError

from prompt_objects import Context, PromptObjectsError

GAME = "game"
_MOVES_KEPT = 40


class Game(BaseModel):
    game_id: str
    card_id: str
    guid: str = ""
    state: str = "NOT_STARTED"
    levels_completed: int = 0
    win_levels: int = 0
    available_actions: list[int] = []
    rows: list[str] = []
    """The last frame, with a hex digit for each cell."""
    actions: int = 0
    has_moved: bool = False
    """Since this level began. Until then, the server takes RESET to mean the whole game."""
    moves: list[str] = []

    @classmethod
    async def load(cls, ctx: Context) -> Self:
        try:
            return cls.model_validate(await ctx.env_data.get(GAME))
        except ValidationError:
            raise PromptObjectsError("No game is in play. The player must start_game.") from None

    async def save(self, ctx: Context) -> None:
        await ctx.env_data.put(GAME, self.model_dump(), "The game in play. Read it with look")

    @property
    def frame(self) -> Grid:
        return [[int(digit, 16) for digit in row] for row in self.rows]

    @property
    def status(self) -> str:
        offered = " ".join(f"ACTION{n}" for n in self.available_actions)
        return (
            f"{self.game_id}: {self.state}, {self.levels_completed} of {self.win_levels} levels "
            f"done, {self.actions} actions. Available: {offered}"
        )

    @property
    def board(self) -> str:
        return f"{compact(self.frame)}\nColours: {LEGEND}\n{inventory(self.frame)}"

    def take(self, reply: dict[str, Any]) -> str:
        """Take on the server's reply to a command, and say what it did."""
        before, level, frames = self.frame, self.levels_completed, reply["frame"]
        self.guid, self.state = reply["guid"], reply["state"]
        self.levels_completed, self.win_levels = reply["levels_completed"], reply["win_levels"]
        self.available_actions = reply["available_actions"]
        if frames:
            self.rows = ["".join(f"{v:x}" for v in row) for row in frames[-1]]
        if self.levels_completed > level:
            return f"Level {self.levels_completed} is complete."
        effect = change(before, self.frame)
        if passing := [each for each in frames[:-1] if each not in (before, frames[-1])]:
            midway = change(before, passing[len(passing) // 2])
            effect += f" [Midway through an animation of {len(frames)} frames: {midway}]"
        return f"{effect} GAME_OVER." if self.state == "GAME_OVER" else effect

    def record(self, action: str, effect: str) -> str:
        self.actions += 1
        self.moves = [*self.moves, f"{self.actions}. {action}: {effect}"][-_MOVES_KEPT:]
        return self.moves[-1]

    async def described(self, ctx: Context) -> str:
        notes = [
            f"{each.key}: {each.value if isinstance(each.value, str) else json.dumps(each.value)}"
            for each in await ctx.env_data.list(f"notes:{self.game_id}:")
        ]
        return "\n".join([self.status, self.board, *(notes or ["There are no notes yet."])])
