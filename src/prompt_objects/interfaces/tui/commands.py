"""The slash commands, and the help. Each docstring is its command's line there."""

from rich.text import Text

from prompt_objects.core.errors import InvalidInput, NoModel, PromptObjectsError
from prompt_objects.core.providers import PROVIDERS, offered_specs, provider_of
from prompt_objects.interfaces.terminal import feedback, local_setup, notes, schedules, undoing
from prompt_objects.interfaces.terminal.signals import Interrupted, interruptible
from prompt_objects.interfaces.terminal.slash_commands import Commands
from prompt_objects.interfaces.tui.rendering import STATES, brief, plain, styled
from prompt_objects.interfaces.tui.sheet import Page
from prompt_objects.interfaces.tui.window import Window
from prompt_objects.prompts.lines import usage

COMMANDS: Commands[Window] = Commands()
command = COMMANDS.register

_MOST_LINES = 3000
_KEYS = {
    "While you write": {
        "Enter": "Send; with no text, open the request that waits here",
        "Ctrl-J": "New line",
        "↑ ↓": "Earlier messages",
        "Tab, Shift-Tab": "Next or previous object; after a slash, complete",
        "PgUp, PgDn": "Scroll the conversation",
        "Ctrl-C": "Clear the text (↑ brings it back), or else cancel the run",
        "Ctrl-D, Ctrl-Q": "Leave",
        "Esc": "Go to the bar, where arrows move and these letters work",
    },
    "In the bar, or anywhere with Ctrl": {
        "n, Ctrl-R": "Requests that wait for you",
        "m, Ctrl-L": "Message log",
        "i, Ctrl-O": "Inspect the object",
        "e": "Edit its capabilities",
        "t, Ctrl-T": "Choose a thread",
        "?, F1": "This help",
    },
}


def help_page(app: Window) -> Page:
    meanings = ("idle", "working for another", "working for you", "waiting for you")
    marks = (
        Text.assemble(mark, f" {meaning}")
        for mark, meaning in zip(STATES.values(), meanings, strict=True)
    )
    commands = {f"/{name} {each.argument}": each.help for name, each in app.commands.items()}
    text = Text("  ").join(marks)
    for title, rows in (_KEYS | {"Commands": commands}).items():
        width = max(map(len, rows))
        text += plain(f"\n\n{title}", "bold")
        for key, does in rows.items():
            text += plain(f"\n{key:{width}}  ", "blue") + plain(does)
    return Page("Help", text)


@command("objects")
async def _objects(app: Window, _: str) -> None:
    """List the objects, and any problems in their files."""
    lines = [
        Text.assemble(plain(f"{name}  ", "blue"), brief(po.description))
        for name, po in app.env.registry.definitions.objects.items()
    ]
    lines += [plain(f"{each.severity}: {each}", "yellow") for each in app.env.problems.all(0)]
    app.push_screen(Page("Objects", Text("\n").join(lines)))


@command("use", "OBJECT", lambda app: app.env.registry.definitions.objects)
async def _use(app: Window, name: str) -> None:
    """Talk to another object."""
    app.session.use(name)


@command("new")
async def _new(app: Window, _: str) -> None:
    """Start a new thread (conversation)."""
    app.session.thread_id = None


@command("thread", "[ID]")
async def _thread(app: Window, thread_id: str) -> None:
    """Choose one of this object's threads."""
    if thread_id:
        app.session.resume(thread_id)
    else:
        await app.run_action("threads")


@command("steer", "TEXT")
async def _steer(app: Window, text: str) -> None:
    """Send TEXT to the run in progress."""
    await app.session.submit(text, steer=True)


@command("retry")
async def _retry(app: Window, _: str) -> None:
    """Continue the last run, if it failed or was cancelled."""
    await app.session.retry()
    app.conversation.anchor()


feedback.register(COMMANDS, lambda app: app.session, lambda app, text: app.notify(text, timeout=10))


@command("diff", "[RUN]")
async def _diff(app: Window, run_id: str) -> None:
    """Show how the last run changed your files."""
    app.push_screen(_report("Changed files", await undoing.diff(app.session, run_id)))


@command("undo", undoing.UNDO_ARGUMENTS)
async def _undo(app: Window, argument: str) -> None:
    """Undo changes to your files, one run at a time."""
    lines, _ = await undoing.undo(app.session, argument, redo=False)
    app.push_screen(_report("Undo", lines))


@command("redo", "[RUN]")
async def _redo(app: Window, argument: str) -> None:
    """Take back an undo."""
    lines, _ = await undoing.undo(app.session, argument, redo=True)
    app.push_screen(_report("Redo", lines))


def _report(heading: str, lines: list[undoing.Line], in_full: str = "runs ENV RUN") -> Page:
    """A long text takes long to lay out, so it is cut."""
    if len(lines) > _MOST_LINES:
        cut = f"{len(lines) - _MOST_LINES:,} more lines. `prompt_objects {in_full}` has them."
        lines = [*lines[:_MOST_LINES], (cut, {"fg": "yellow"})]
    return Page(heading, Text("\n").join(styled(*each) for each in lines))


@command("workspace", "NAME", lambda app: (each.id for each in app.env.read.workspaces()))
async def _workspace(app: Window, name: str) -> None:
    """Switch to a workspace, or create one."""
    await app.env.create_workspace(name)
    app.session.enter(name)


@command("notes", notes.ARGUMENTS, lambda app: notes.keys(app.session))
async def _notes(app: Window, argument: str) -> None:
    """List, read or change the notes that objects keep."""
    lines = await notes.slash_notes(app.session, argument)
    app.push_screen(_report("Notes", lines, "notes ENV"))


@command("schedules", schedules.ARGUMENTS, lambda app: schedules.choices(app.session))
async def _schedules(app: Window, argument: str) -> None:
    """List or cancel reminders and recurring tasks."""
    lines = await schedules.slash_schedules(app.session, argument)
    app.push_screen(_report("Schedules", lines, "schedules ENV"))


@command("model", "PROVIDER:MODEL", lambda _: offered_specs())
async def _model(app: Window, spec: str) -> None:
    """Use another model until you leave."""
    if provider_of(spec) == "local" or spec in PROVIDERS["local"].models:
        await _fetch(app, spec)
    await app.session.use_model(spec)


async def _fetch(app: Window, spec: str) -> None:
    """The installer and the download write their progress to the terminal, so they get it."""
    failure: PromptObjectsError | None = None
    with app.batch_update(), app.suspend():  # An error must not leave it suspended.
        try:
            with interruptible():
                await local_setup.fetch(spec)
        except Interrupted:
            failure = NoModel("The download was stopped. /model goes on with it.")
        except PromptObjectsError as error:
            failure = error
    if failure:
        raise failure


@command("prompt", "[NAME KEY=VALUE…]", lambda app: app.env.prompts.prompts)
async def _prompt(app: Window, _: str) -> None:
    """List the reusable prompts, or send one."""
    lines = [
        Text.assemble(plain(f"/{usage(each)}\n", "blue"), "  ", brief(each.description))
        for each in app.env.prompts.prompts.values()
    ]
    none = plain("There are none. Add a markdown file in prompts/.")
    app.push_screen(Page("Prompts", Text("\n").join(lines or [none])))


def _opens(name: str, action: str, does: str) -> None:
    async def run(app: Window, _: str) -> None:
        await app.run_action(action)

    run.__doc__ = does
    command(name)(run)


_opens("requests", "requests", "Show the requests that wait for you.")
_opens("log", "log", "Show or hide the message log.")
_opens("inspect", "inspect", "Show the prompt, capabilities and history.")
_opens("edit", "edit", "Change what this object holds.")


@command("problems")
async def _problems(app: Window, _: str) -> None:
    """List what is wrong in the environment's files."""
    lines = (f"{each.severity}: {each}" for each in app.env.problems.all(max_age=0))
    app.push_screen(Page("Problems", plain("\n\n".join(lines) or "Every file loads.")))


@command("copy")
async def _copy(app: Window, _: str) -> None:
    """Copy the last answer, if the terminal allows it."""
    if not app.conversation.last_answer:
        raise InvalidInput("This thread has no answer yet.")
    app.copy_to_clipboard(plain(app.conversation.last_answer).plain)
    app.notify("Sent to the terminal's clipboard.")


_opens("help", "help", "Show the keys and commands.")
_opens("exit", "quit", "Leave. Unfinished runs are stored.")
