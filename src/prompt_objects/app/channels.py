"""An environment's channels: how they are, connecting one, and pairing its owner."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from prompt_objects.channels.lookup import (
    channel_class,
    channel_names,
    token_variables,
    written_values,
)
from prompt_objects.core.channels import Channel, ChannelError, Setting
from prompt_objects.core.definitions import ChannelSettings
from prompt_objects.core.errors import Conflict, Denied, InvalidInput, NotFound, explain, suggest
from prompt_objects.core.racing import first_of, wait_for_event
from prompt_objects.core.text import one_line
from prompt_objects.core.views import ChannelStatus, Pairing
from prompt_objects.environment.formats.nested_editing import with_value_at
from prompt_objects.environment.layout import MANIFEST
from prompt_objects.features.automation.schedules import Schedules
from prompt_objects.features.automation.timers import Timers
from prompt_objects.features.channels import pairing
from prompt_objects.features.channels.services import FeedbackCases, Services
from prompt_objects.features.channels.status import channel_statuses, resolved_values
from prompt_objects.features.editing.files import DefinitionFiles
from prompt_objects.journal.outbox import Outbox
from prompt_objects.prompts import PromptServer
from prompt_objects.runtime.host import Host

_CHECK_SECONDS, _GREETING_SECONDS = 60, 10
_LISTENING_SECONDS = 15


class Channels:
    """To connect one: `connect`, then `start_pairing`, show its code, and `wait_for_owner`."""

    def __init__(
        self,
        host: Host,
        timers: Timers,
        prompts: PromptServer,
        files: Callable[[], DefinitionFiles],
        cases: Callable[[], FeedbackCases],
    ) -> None:
        self._host, self._files = host, files
        schedules = Schedules(host)
        self._services = Services(
            prompts, timers.stopped, schedules.list, schedules.held, self._add_owner, cases
        )

    def names(self) -> list[str]:
        """Those that can be connected."""
        return channel_names(self._host.registry(max_age=0).definitions)

    def settings(self, name: str) -> list[Setting]:
        return list(self._kind(name).settings)

    def written(self, name: str) -> dict[str, str | None]:
        """Each setting as it is now. A secret one names its variable."""
        return written_values(self._kind(name), self._host.manifest.channels.get(name))

    def statuses(self) -> list[ChannelStatus]:
        """Of those in the manifest."""
        self._host.registry(max_age=0)
        return channel_statuses(self._host)

    async def serve(self) -> None:
        """Receive and send, as the leader does, until cancelled."""
        from prompt_objects.features.channels.hub import Hub

        await Hub(self._host, self._services).serve()

    async def connect(
        self, name: str, to: str, values: Mapping[str, str], owners: Sequence[str] = ()
    ) -> str:
        """Log in, and only if that works, save. Gives the name under which people find it.

        `values` are by setting, and for a secret one, the token itself. It is stored as a secret,
        and never in the manifest. A setting that is left out stays as it is. `owners` are added.
        """
        host, kind = self._host, self._kind(name)
        host.registry().object(to)
        known = {each.name: each for each in kind.settings}
        if unknown := next(iter(values.keys() - known.keys()), None):
            raise InvalidInput(f"{name} has no setting {unknown[:80]!r}. {suggest(unknown, known)}")
        given = {key: value.strip() for key, value in values.items() if value.strip()}
        written, tokens = written_values(kind, host.manifest.channels.get(name)), {}
        changes: dict[str, object] = {"to": to}
        for key, value in given.items():
            if known[key].secret:
                variable = written[key] or f"{name}_{key.removesuffix('_env')}".upper()
                if host.models.home.variables().over({}).get(variable, value).strip() != value:
                    raise Conflict(
                        f"{variable} is set to another value, which would win. Unset it."
                    )
                tokens[variable], value = value, variable
            changes[key] = value
        entry = ChannelSettings.model_validate({**written, **changes})
        secret = host.secrets().value
        account = await self._log_in(
            kind, resolved_values(kind, entry, lambda each: tokens.get(each) or secret(each))
        )
        if owners:
            before = host.manifest.channels.get(name, entry).owners
            changes["owners"] = _as_written([*dict.fromkeys([*before, *owners])])

        def save() -> None:
            """In a thread, which Ctrl-C does not stop. The manifest is first: it may refuse."""
            self._save(name, changes, f"Connect {name}")
            for variable, token in tokens.items():
                host.location.save_secret(variable, token)

        await asyncio.to_thread(save)
        return account

    async def disconnect(self, name: str) -> bool:
        """Take it out of the manifest, and delete its saved secrets. False if it was not there."""
        host = self._host
        before = host.registry(max_age=0).definitions
        if name not in before.manifest.channels:
            return False

        def remove() -> None:
            files = self._files()
            text = with_value_at((source := files.open(MANIFEST)).text, ("channels", name), None)
            files.save(MANIFEST, text, source.version, f"Disconnect {name}", base=source.text)
            after = host.registry(max_age=0).definitions
            for variable in token_variables(before) - token_variables(after):
                if variable in host.location.secrets() and variable not in after.manifest.secrets:
                    host.location.save_secret(variable, None)

        await self.stop_pairing(name)
        await asyncio.to_thread(remove)
        return True

    async def check(self, name: str) -> str:
        """Log in with what is saved. Gives the name under which people find it."""
        kind, entry = self._kind(name), self._entry(name)
        return await self._log_in(kind, resolved_values(kind, entry, self._host.secrets().value))

    async def start_pairing(self, name: str) -> Pairing:
        """A new code for a channel that is connected. Any earlier one stops working."""
        account = await self.check(name)
        code, expires_at = await pairing.start(self._host, name)
        expiry = datetime.fromtimestamp(expires_at, UTC)
        return Pairing(channel=name, account=account, code=code, expires_at=expiry)

    async def pair(self, name: str, show: Callable[[Pairing], object]) -> str:
        """Start pairing and wait for the owner. However it ends, the code is then void."""

        async def announce(started: Pairing) -> None:
            await self.until_listening(name)
            show(started)
            await asyncio.Event().wait()

        try:
            started = await self.start_pairing(name)
            owner: str = await first_of(self.wait_for_owner(name), announce(started))
            return owner
        finally:
            await self.stop_pairing(name)

    async def until_listening(self, name: str) -> None:
        """Wait a little before showing a code: mail from before the first login is never read."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_LISTENING_SECONDS):
                while not any(
                    each.name == name and each.state == "connected" for each in self.statuses()
                ):
                    await wait_for_event(self._host.journal.next_change(), 1)

    async def stop_pairing(self, name: str) -> None:
        """A code that nobody has used stops working."""
        await pairing.stop(self._host, name)

    def paired(self, name: str) -> str | None:
        """Who sent the latest code, or None while nobody has. Raises if nobody can any more."""
        with self._host.journal.ledger() as ledger:
            attempt = pairing.attempt_on(ledger, name)
        if not attempt:
            raise NotFound(f"No pairing is under way on {name[:80]}. Start one.")
        if not attempt.owner and (obstacle := attempt.obstacle(self._host.clock())):
            raise Denied(f"{obstacle} Start pairing again.")
        return attempt.owner

    async def wait_for_owner(self, name: str) -> str:
        """Who sent the code, and is now in the manifest. The environment must be open.

        If no server on this machine listens, this process does meanwhile. A cluster needs a server.
        """
        listening = [] if self._host.location.cluster else [self.serve()]
        owner: str = await first_of(self._greeted(name), *listening)
        return owner

    async def _greeted(self, name: str) -> str:
        journal = self._host.journal
        while True:
            change = journal.next_change()
            if owner := self.paired(name):
                break
            await wait_for_event(change, 1)
        with suppress(TimeoutError):
            async with asyncio.timeout(_GREETING_SECONDS):
                while True:
                    change = journal.next_change()
                    with journal.database.connect() as connection:
                        if not Outbox(connection).count(name):
                            break
                    await change.wait()
        return owner

    async def _log_in(self, kind: type[Channel], values: Mapping[str, str]) -> str:
        channel = None
        try:
            async with asyncio.timeout(_CHECK_SECONDS):
                channel = kind(values, self._host.clock)
                return one_line(await channel.check())
        except TimeoutError:
            raise ChannelError(f"{kind.name} did not answer. Check the network.") from None
        except Exception as error:
            cause = self._host.scrub(explain(error))
            for token in filter(None, (values[each.name] for each in kind.settings if each.secret)):
                cause = cause.replace(token, "[secret]")  # It is not saved yet, so not masked.
            raise (type(error) if isinstance(error, ChannelError) else ChannelError)(
                cause
            ) from None
        finally:
            if channel:
                await channel.aclose()

    def _kind(self, name: str) -> type[Channel]:
        definitions = self._host.registry(max_age=0).definitions
        if not definitions.trusted:
            raise Conflict("Channels are off until you run `prompt_objects env trust NAME`.")
        return channel_class(definitions, name)

    def _entry(self, name: str) -> ChannelSettings:
        if not (entry := self._host.registry(max_age=0).definitions.manifest.channels.get(name)):
            raise NotFound(f"{name} is not connected. Run `prompt_objects connect ENV {name}`.")
        return entry

    def _add_owner(self, name: str, person: str) -> None:
        entry, same = self._entry(name), person.lower()
        changes: dict[str, object] = {"owners": _as_written([*entry.owners, person])}
        if same in map(str.lower, entry.guests):
            changes["guests"] = _as_written([g for g in entry.guests if g.lower() != same]) or None
        if person not in entry.owners:
            self._save(name, changes, f"Pair an owner on {name}")

    def _save(self, name: str, changes: Mapping[str, object], summary: str) -> None:
        files = self._files()
        text = (source := files.open(MANIFEST)).text
        for key, value in changes.items():
            text = with_value_at(text, ("channels", name, key), value)
        files.save(MANIFEST, text, source.version, summary, base=source.text)


def _as_written(people: list[str]) -> list[str | int]:
    """A number needs no quotes."""
    return [int(p) if p.isascii() and p.isdigit() and p[0] != "0" else p for p in people]
