"""The question before leaving with changes that were never saved."""

import asyncio
from collections.abc import Mapping

from textual.app import ComposeResult
from textual.widgets import OptionList, Static

from prompt_objects.app import App
from prompt_objects.core.errors import PromptObjectsError
from prompt_objects.interfaces.tui.rendering import held_changes, plain
from prompt_objects.interfaces.tui.sheet import Choices, Sheet

_SAVE, _DROP, _STAY = "Save them and leave", "Leave without saving", "Stay"


class Leaving(Sheet):
    def __init__(self, env: App, unsaved: Mapping[str, Mapping[str, bool]]) -> None:
        super().__init__("These changes are not saved", "↑↓ choose", "enter confirm")
        self._env, self._unsaved = env, unsaved

    def body(self) -> ComposeResult:
        lines = (f"{name}: {held_changes(each)}" for name, each in self._unsaved.items())
        yield Static(plain("\n".join(lines), "yellow"))
        yield Choices(_SAVE, _DROP, _STAY, classes="choices")

    async def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if event.option.prompt == _STAY:
            return self.action_close()
        try:
            for draft in map(self._env.draft, self._unsaved):
                if event.option.prompt == _SAVE and draft.unsaved:
                    await asyncio.to_thread(draft.save)
        except PromptObjectsError as error:
            return self.notify(str(error), severity="error")
        return self.app.exit()
