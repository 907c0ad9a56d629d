"""The inspector: an object's prompt, what it holds, and what it has done."""

import asyncio
from typing import Any, ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import OptionList, Static, TabPane
from textual.widgets.option_list import Option

from prompt_objects.app import App, Capability
from prompt_objects.core.errors import PromptObjectsError
from prompt_objects.interfaces.terminal.output import when
from prompt_objects.interfaces.terminal.prose import prose
from prompt_objects.interfaces.tui.feeds import log_line
from prompt_objects.interfaces.tui.rendering import brief, plain
from prompt_objects.interfaces.tui.sheet import TabbedSheet

_GROUPS = {
    "Delegates": ("object",),
    "Standard": ("stdlib",),
    "Custom": ("custom", "learned"),
    "MCP": ("mcp",),
    "Universal": ("universal",),
}
_THREADS, _EVENTS, _CHANGES = 50, 100, 20


class Inspector(TabbedSheet):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("p", "show('prompt')"),
        Binding("c", "show('capabilities')"),
        Binding("h", "show('history')"),
        Binding("e", "edit"),
        Binding("i,ctrl+o", "close"),
    ]

    def __init__(self, env: App, po_name: str) -> None:
        self._env, self._registry = env, env.registry
        self._po = self._registry.object(po_name)
        super().__init__(f"{po_name} · {self._po.path}", "←→ section", "↑↓ move", "e edit")
        self._schema, self._history = Static(), Static(classes="lines")

    def panes(self) -> ComposeResult:
        with TabPane("Prompt", id="prompt"), VerticalScroll():
            model = f" Its model is {self._po.model}." if self._po.model else ""
            yield Static(plain(f"{self._po.description}{model}\n".lstrip(), "dim"))
            yield Static(prose(self._po.body, reflow=True))
        with TabPane("Capabilities", id="capabilities"), Horizontal():
            yield OptionList(*self._held(), classes="names")
            yield VerticalScroll(self._schema, classes="beside")
        with TabPane("History", id="history"):
            yield VerticalScroll(self._history)

    def on_mount(self) -> None:
        self.query_one(OptionList).action_first()
        self._load_history()

    def _held(self) -> list[Option]:
        options, registry = [], self._registry
        offered = [*self._po.capabilities, *(tool.name for tool in registry.offered(self._po))]
        deferred = [tool.name for tool in registry.deferred(self._po)]
        for title, kinds in _GROUPS.items():
            names = [
                name for name in dict.fromkeys(offered + deferred) if registry.kind(name) in kinds
            ]
            if title == "MCP" and not names:
                continue
            options.append(Option(plain(f"{title} ({len(names)})", "bold"), disabled=True))
            for name in names:
                options.append(
                    Option(plain(f"  {name}{' (on demand)' * (name in deferred)}"), id=name)
                )
        return options

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        if capability := self._registry.find(event.option_id or ""):
            self._schema.update(described(capability))

    @work
    async def _load_history(self) -> None:
        read, lines = self._env.read, [plain("Changes to its file", "bold")]
        try:
            commits = await asyncio.to_thread(self._env.files.history.log, self._po.name)
            lines += [
                Text.assemble(
                    (f"{each.hash[:8]} {when(each.date)} ", "dim"),
                    brief(f"{each.author}: {each.summary}"),
                )
                for each in commits[:_CHANGES]
            ] or [plain("None yet.", "dim")]
            threads = [each.id for each in read.threads(_THREADS, po_name=self._po.name)]
            events = read.recent_events(_EVENTS, threads)
            own = [log_line(each) for each in events if self._po.name in (each.sender, each.to)]
            lines += [plain("\nLatest messages", "bold"), *(own or [plain("None yet.", "dim")])]
        except PromptObjectsError as error:
            lines.append(plain(str(error), "red"))
        self._history.update(Text("\n").join(lines))

    def action_edit(self) -> None:
        self.action_close()
        self.app.call_later(self.app.run_action, "edit")


def described(capability: Capability) -> Text:
    """Its description, and its schema as a list of parameters."""
    tool = capability.tool
    text = Text.assemble(
        plain(tool.name, "bold"),
        ("  guarded" * capability.policy.guarded, "yellow"),
        plain(f"\n{' '.join(tool.description.split())}\n"),
    )
    parameters = tool.parameters.get("properties", {})
    for name, schema in parameters.items():
        is_required = name in tool.parameters.get("required", ())
        text += plain(f"\n{name}", "blue") + plain(f": {_type(schema)}")
        if not is_required:
            default = f" = {schema['default']!r}" if _has(schema, "default") else ", optional"
            text += plain(default, "dim")
        if _has(schema, "description"):
            text += plain(f"\n  {schema['description']}", "dim")
    return text if parameters else text + plain("\nIt takes no parameters.", "dim")


def _has(schema: Any, key: str) -> bool:
    """A schema may also be `true`."""
    return isinstance(schema, dict) and key in schema


def _type(schema: Any) -> str:
    if _has(schema, "enum"):
        return " | ".join(map(repr, schema["enum"]))
    if _has(schema, "anyOf"):
        return " | ".join(map(_type, schema["anyOf"]))
    if _has(schema, "items"):
        return f"array of {_type(schema['items'])}"
    return str(schema["type"]) if _has(schema, "type") else "any"
