"""Slash commands in a conversation, and for an owner in private, the environment's prompts."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Collection
from functools import partial

from prompt_objects.core.errors import InvalidInput, NotFound, suggest
from prompt_objects.core.prompt import Prompt
from prompt_objects.core.schedules import in_a_line
from prompt_objects.core.text import counted, one_line
from prompt_objects.features.channels import feedback
from prompt_objects.features.channels.arrival import Arrival, Effect
from prompt_objects.features.channels.messages import submitting
from prompt_objects.features.channels.replies import stop_key
from prompt_objects.features.channels.services import Services
from prompt_objects.features.channels.waits import wait_of
from prompt_objects.journal.conversations import Conversations
from prompt_objects.journal.schedules import ScheduleTable
from prompt_objects.journal.transaction import Transaction
from prompt_objects.prompts.lines import as_one_message, parse_line, usage
from prompt_objects.runtime.process.children import end_children_of_runs

# A path such as /etc/hosts starts a message.
_COMMAND = re.compile(r"/([\w-]{1,64})(?:\s+(.*))?", re.DOTALL)
_ALIASES = {"start": "help"}
_Command = Callable[[Arrival, Services, str], Awaitable[Effect]]


async def commanding(arrival: Arrival, services: Services) -> Effect | None:
    """None if the message is no command."""
    if not (found := _COMMAND.fullmatch(arrival.message.text.strip())):
        return None
    name, argument = _plain(found[1]), found[2] or ""
    prompts = _prompts(arrival, services)
    if command := _commands(prompts).get(_ALIASES.get(name, name)):
        # A mail may go on with a signature.
        first_line = found[0].partition("\n")[0]
        return await command(arrival, services, first_line[1 + len(name) :].strip())
    if not (prompt := prompts.get(name)):
        hint = suggest(f"/{name}", (f"/{each}" for each in (*_commands(prompts), *prompts)))
        raise NotFound(f"There is no command /{name}. {hint}")
    try:
        text, files = as_one_message(await prompt.render(**parse_line(prompt, argument)))
    except InvalidInput as error:
        raise InvalidInput(f"{error} Write it as: `/{usage(prompt)}`") from None
    return await submitting(arrival, text, [*files, *arrival.message.attachments])


def _commands(prompts: Collection[str]) -> dict[str, _Command]:
    """An environment may have had a prompt named like a feedback command before there was one."""
    return _COMMANDS | {n: each for n, each in feedback.COMMANDS.items() if n not in prompts}


def _plain(name: str) -> str:
    """Telegram ends a command at a hyphen."""
    return name.lower().replace("-", "_")


def _prompts(arrival: Arrival, services: Services) -> dict[str, Prompt]:
    """A prompt can read files and other people's threads."""
    if not arrival.is_private:
        return {}
    definitions = arrival.host.registry().definitions
    personas = definitions.objects.keys() - definitions.prompts.keys()
    return {_plain(n): each for n, each in services.prompts.prompts.items() if n not in personas}


async def _new(arrival: Arrival, services: Services, argument: str) -> Effect:
    """Start a new thread"""
    if argument:
        raise InvalidInput("Send /new by itself, and then your message.")

    def store(tx: Transaction) -> None:
        threads, book = _thread_ids(arrival, tx), Conversations(tx.connection)
        book.retire(threads)
        goes_on = " Earlier work goes on, unless you send /stop." * bool(book.live_runs(threads))
        arrival.reply(tx, f"Your next message starts a new thread.{goes_on}")

    return store


async def _stop(arrival: Arrival, services: Services, argument: str) -> Effect:
    """Stop all work in this conversation"""

    def store(tx: Transaction) -> Callable[[], Awaitable[object]]:
        book, stopped = Conversations(tx.connection), set[str]()
        trees = dict.fromkeys(each.tree_id for each in book.live_runs(_thread_ids(arrival, tx)))
        for tree_id in trees:
            book.once(stop_key(tree_id), tx.now)
            stopped.update(tx.end_subtree(tree_id, "cancelled", None))
        said = f"Stopped the work on {counted(len(trees), 'message')}."
        arrival.reply(tx, said if trees else "Nothing is running here.")
        return partial(asyncio.to_thread, end_children_of_runs, stopped)

    return store


async def _status(arrival: Arrival, services: Services, argument: str) -> Effect:
    """Show what is going on"""

    def store(tx: Transaction) -> None:
        live = Conversations(tx.connection).live_runs(_thread_ids(arrival, tx))
        queued = sum(each.status == "queued" and each.id == each.tree_id for each in live)
        lines = []
        for tree_id in dict.fromkeys(each.tree_id for each in live if each.status == "running"):
            task = next(each.summary for each in live if each.tree_id == tree_id)
            wait = wait_of(arrival.host, tx.connection, tree_id, arrival.is_private)
            lines.append(f"`{arrival.to}` {wait or 'is working'}. Its task: {one_line(task, 80)}")
        lines += [f"Queued: {counted(queued, 'message')}."] * bool(queued)
        lines = lines or [f"`{arrival.to}` is idle."]
        if arrival.is_private:
            spent, limits = tx.ledger.daily_spend(tx.now), arrival.host.manifest.limits
            lines.append(
                f"Today's budget for unattended work and guests: ${spent.cost_usd:.2f} of "
                f"${limits.daily_cost_usd:g} is spent."
            )
        arrival.reply(tx, "\n\n".join(lines))

    return store


async def _schedules(arrival: Arrival, services: Services, argument: str) -> Effect:
    """List or cancel reminders and recurring tasks"""
    if not argument:
        lines = "".join(f"- {in_a_line(each)}\n" for each in services.schedules(arrival.workspace))
        hint = "To cancel one, send `/schedules cancel ID`."
        return arrival.replying(f"{lines}\n{hint}" if lines else "Nothing is scheduled.")
    if not (found := re.fullmatch(r"\W*cancel\s+(\S+)", argument, re.I)):
        raise InvalidInput("Write it as: `/schedules`, or `/schedules cancel ID`")

    def store(tx: Transaction) -> None:
        gone = ScheduleTable(tx.connection).cancel(found[1], arrival.workspace, "/schedules")
        arrival.reply(tx, f"Cancelled {gone.id}, {gone.when}.")

    return store


async def _help(arrival: Arrival, services: Services, argument: str) -> Effect:
    """List the commands"""
    prompts = _prompts(arrival, services)
    commands = _commands(prompts) if arrival.is_owner else _COMMANDS
    lines = [f"/{name}: {command.__doc__}" for name, command in commands.items()]
    for name, prompt in prompts.items():
        if name not in _COMMANDS:
            lines.append(f"/{name}: {one_line(prompt.description or 'A prompt', 100)}")
    listed = "\n".join(f"- {each}" for each in lines)
    return arrival.replying(f"Write to `{arrival.to}` here, or send a command.\n\n{listed}")


def _thread_ids(arrival: Arrival, tx: Transaction) -> list[str]:
    return [each.thread_id for each in arrival.threads(tx.connection)]


_COMMANDS: dict[str, _Command] = {
    "new": _new,
    "stop": _stop,
    "status": _status,
    "schedules": _schedules,
    "help": _help,
}
