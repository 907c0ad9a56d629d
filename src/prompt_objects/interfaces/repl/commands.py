"""What a person can type in the REPL besides a message. Each docstring is its line of help."""

import re

from prompt_objects.core.errors import InvalidInput
from prompt_objects.core.providers import offered_specs
from prompt_objects.core.text import counted, one_line
from prompt_objects.interfaces.repl import sandbox
from prompt_objects.interfaces.repl.session import ReplSession
from prompt_objects.interfaces.terminal import feedback, local_setup, notes, schedules, undoing
from prompt_objects.interfaces.terminal.checklist import checklist
from prompt_objects.interfaces.terminal.exit_codes import FAILED, WAITING
from prompt_objects.interfaces.terminal.listings import (
    event_line,
    say_prompts,
    say_runs,
    say_workspaces,
)
from prompt_objects.interfaces.terminal.output import (
    note,
    note_problems,
    say,
    say_table,
    spent,
    when,
)
from prompt_objects.interfaces.terminal.screens import STOPPED, open_screen, say_answer
from prompt_objects.interfaces.terminal.signals import interruptible
from prompt_objects.interfaces.terminal.slash_commands import Commands

# The Ruby gem's commands have no slash.
_BARE = re.compile(r"exit|quit|history|sandbox|log( +(on|off))?", re.I)
_LISTED = 20


class Leave(Exception):
    pass


COMMANDS: Commands[ReplSession] = Commands()
command = COMMANDS.register


async def run_command(session: ReplSession, line: str) -> bool:
    """False if the line is a message."""
    return await COMMANDS.run_command(
        session, f"/{line.lower()}" if _BARE.fullmatch(line) else line, session.env.prompts
    )


def say_place(session: ReplSession) -> None:
    where = "" if session.workspace == "default" else f" in the workspace {session.workspace}"
    if erased := session.leave_erased_thread():
        note(erased, fg="yellow")
    if session.thread_id:
        thread = session.env.read.thread(session.thread_id)
        size = counted(thread.message_count, "message")
        note(
            f"Continuing thread {thread.id[:8]} with {session.po_name}{where} ({size}). "
            "/new starts another.",
            dim=True,
        )
        plan = session.env.read.plan(thread.id)
        if any(step.status != "done" for step in plan):
            for line, style in checklist(plan):
                note(line, dim=style == "dim")
    else:
        note(f"A new thread with {session.po_name}{where}.", dim=True)


@command("objects")
async def _objects(session: ReplSession, _: str) -> None:
    """List the objects and what each is doing."""
    states, registry = session.env.read.object_states(), session.env.registry
    rows = [
        (f"{name}{' *' * (name == session.po_name)}", states.get(name, "idle"), po.description)
        for name, po in registry.definitions.objects.items()
    ]
    say_table(("OBJECT", "STATE", "DESCRIPTION"), rows)
    note_problems(session.env.problems.all(max_age=0))


@command("use", "OBJECT", lambda session: session.env.registry.definitions.objects)
async def _use(session: ReplSession, name: str) -> None:
    """Talk to another object."""
    session.use(name)
    say_place(session)


@command("prompt", "[NAME KEY=VALUE…]", lambda session: session.env.prompts.prompts)
async def _prompt(session: ReplSession, _: str) -> None:
    """List the reusable prompts, or send one. /NAME sends it too."""
    say_prompts(session.env.prompts.prompts.values())


@command("new")
async def _new(session: ReplSession, _: str) -> None:
    """Start a new thread (conversation)."""
    session.thread_id = None
    say_place(session)


def _thread_ids(session: ReplSession) -> list[str]:
    threads = session.env.read.threads(_LISTED, po_name=session.po_name)
    return [each.id[:8] for each in threads]


@command("thread", "[ID]", _thread_ids)
async def _thread(session: ReplSession, thread_id: str) -> None:
    """List this object's threads, or continue one."""
    read = session.env.read
    if thread_id:
        session.resume(thread_id)
    elif threads := read.threads(_LISTED, po_name=session.po_name):
        rows = [
            (
                f"{each.id[:8]}{' *' * (each.id == session.thread_id)}",
                *(when(each.updated_at), each.workspace_session_id, each.message_count),
                each.name or "".join(run.summary for run in read.runs(1, thread_id=each.id)),
            )
            for each in threads
        ]
        return say_table(("THREAD", "USED", "WORKSPACE", "MESSAGES", "LATEST"), rows)
    return say_place(session)


@command("workspace", "[NAME]", lambda s: (each.id for each in s.env.read.workspaces()))
async def _workspace(session: ReplSession, name: str) -> None:
    """List the workspaces, or switch to one. A new name creates it."""
    if not name:
        return say_workspaces(session.env.read, session.workspace)
    await session.env.create_workspace(name)
    session.enter(name)
    return say_place(session)


@command("notes", notes.ARGUMENTS, notes.keys)
async def _notes(session: ReplSession, argument: str) -> None:
    """List, read or change the notes that objects keep."""
    for text, style in await notes.slash_notes(session, argument):
        say(text, **style)


@command("schedules", schedules.ARGUMENTS, schedules.choices)
async def _schedules(session: ReplSession, argument: str) -> None:
    """List or cancel reminders and recurring tasks."""
    for text, style in await schedules.slash_schedules(session, argument):
        say(text, **style)


@command("model", "[PROVIDER:MODEL]", lambda _: offered_specs())
async def _model(session: ReplSession, spec: str) -> None:
    """Show the model, or use another until you leave."""
    if spec:
        with interruptible():
            await local_setup.fetch(spec)
            await session.use_model(spec)
    say(await session.model_in_use())


@command("history")
async def _history(session: ReplSession, _: str) -> None:
    """Show this thread's messages."""
    said = session.env.read.messages(session.thread_id) if session.thread_id else []
    for message in said:
        if message.content:
            speaker = message.from_po if message.role == "user" else session.po_name
            say(f"{speaker}:", fg="cyan" if message.role == "user" else "green", bold=True)
            (say if message.role == "user" else say_answer)(message.content)
        if message.partial:
            say(STOPPED, dim=True)
        for call in message.tool_calls or ():
            say(f"│ called {call.name} {one_line(str(call.arguments), 100)}", dim=True)
        for result in message.tool_results or ():
            say(f"│ {result.name} gave {one_line(result.content, 100)}", dim=True)
    if not said:
        note("This thread has no messages yet.")


@command("log", "[on|off]", lambda _: ("on", "off"))
async def _log(session: ReplSession, switch: str) -> None:
    """Show recent tool calls and messages, or turn the live log on or off."""
    if switch.lower() not in ("", "on", "off"):
        raise InvalidInput("Write it as: /log, /log on or /log off")
    if switch:
        session.shows_cascade = switch.lower() == "on"
        return note(f"The live log is {switch.lower()}.")
    for event in (recent := session.env.read.recent_events(_LISTED)):
        say(event_line(event.model_dump(mode="json")))
    return None if recent else note("No events yet.")


@command("usage")
async def _usage(session: ReplSession, _: str) -> None:
    """Show the tokens and cost of what you have sent."""
    if not (runs := session.runs()):
        return note("You have sent no message yet.")
    say_runs(runs[-_LISTED:])
    usages = [run.usage.model_dump() for run in runs]
    total = {key: sum(usage[key] or 0 for usage in usages) for key in usages[0]}
    return say(f"In all: {spent(total | {'cost_usd': None} if total['unpriced_calls'] else total)}")


@command("requests")
async def _requests(session: ReplSession, _: str) -> None:
    """Answer the questions and approvals that are waiting."""
    if not (waiting := session.env.read.requests()):
        note("No requests are waiting.")
    try:
        for request in waiting:
            if session.env.read.is_open(request.id):
                await session.answer(request.model_dump(mode="json"))
    except EOFError:
        session.exit_codes.add(WAITING)
        note("It goes on waiting.", fg="yellow")


@command("steer", "TEXT")
async def _steer(session: ReplSession, text: str) -> None:
    """Send TEXT to the run in progress, for its next step."""
    await session.send(text, steer=True)


@command("retry")
async def _retry(session: ReplSession, _: str) -> None:
    """Continue the last run, if it failed or was cancelled."""
    await session.follow(session.retry())


@command("diff", "[RUN]")
async def _diff(session: ReplSession, run_id: str) -> None:
    """Show how the last run changed your files."""
    for text, style in await undoing.diff(session, run_id):
        say(text, **style)


@command("undo", undoing.UNDO_ARGUMENTS)
async def _undo(session: ReplSession, argument: str) -> None:
    """Undo the last run's changes to your files. Repeat to go further back."""
    await _put_back(session, argument, redo=False)


@command("redo", "[RUN]")
async def _redo(session: ReplSession, argument: str) -> None:
    """Take back an undo."""
    await _put_back(session, argument, redo=True)


async def _put_back(session: ReplSession, argument: str, *, redo: bool) -> None:
    lines, has_conflicts = await undoing.undo(session, argument, redo=redo)
    for text, style in lines:
        say(text, **style)
    if has_conflicts:
        session.exit_codes.add(FAILED)


@command("fork", "[STEP [TEXT]]")
async def _fork(session: ReplSession, argument: str) -> None:
    """List the last run's steps, or rerun from one with TEXT as its message or result."""
    from prompt_objects.interfaces.terminal.reports import say_side_by_side, say_steps

    read, run_id = session.env.read, session.last_run_id()
    if not argument:
        return say_steps(read, run_id)
    if not (given := re.fullmatch(r"([0-9]{1,9})(?:\s+(.+))?", argument, re.DOTALL)):
        raise InvalidInput("Write it as: /fork STEP, or /fork STEP TEXT. /fork lists the steps.")
    at, steps = int(given[1]), read.timeline(run_id).steps
    edited = "result" if any(each.kind == "call" for each in steps[at - 1 : at]) else "message"
    run = await session.fork(run_id, at=at, **{edited: given[2]})
    say_side_by_side(read, run["run_id"])
    return say_place(session)


@command("pin", "[NAME]")
async def _pin(session: ReplSession, name: str) -> None:
    """Save the last run as a test case."""
    from prompt_objects.interfaces.terminal.reports import say_pinned

    say_pinned(await session.env.cases.pin(session.last_run_id(), name=name))


feedback.register(COMMANDS, lambda session: session, lambda _, text: say(text))


@command("test", "[OBJECT]", lambda session: session.env.registry.definitions.objects)
async def _test(session: ReplSession, name: str) -> None:
    """Run the test cases of this object, or of another."""
    from prompt_objects.interfaces.terminal.reports import progress_on, say_report

    screen, models = open_screen(remarks=False), [session.model] if session.model else []
    screen.activity = "Running the cases"
    with interruptible(), screen.shown():
        report = await session.env.cases.test(
            name or session.po_name, models=models, on_progress=progress_on(screen)
        )
    say_report(report)
    if not report.ok:
        session.exit_codes.add(FAILED)


@command("sandbox")
async def _sandbox(session: ReplSession, _: str) -> None:
    """Under `repl --sandbox`, show what is isolated and what has changed."""
    if not session.trial:
        return note("This is no sandbox: changes are real. Start one with `repl --sandbox`.")
    sandbox.describe(session.trial)
    sandbox.show_differences(session.trial)
    return None


@command("help")
async def _help(_session: ReplSession, _: str) -> None:
    """List these commands."""
    rows = [(f"/{name} {each.argument}", each.help) for name, each in COMMANDS.items()]
    say_table(("COMMAND", "DOES"), rows)
    note("Tab completes, Alt-Enter adds a line, Ctrl-R searches, Ctrl-C cancels a run.", dim=True)


@command("exit")
async def _exit(_session: ReplSession, _: str) -> None:
    """Leave, as Ctrl-D does."""
    raise Leave
