"""The Slack channel. Any command may read its settings, so it imports the rest on first use."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NoReturn

from pydantic import JsonValue

from prompt_objects.core.channels import Channel, Inbox, Outgoing, Setting

if TYPE_CHECKING:
    from prompt_objects.channels.slack.api import WebApi
    from prompt_objects.channels.slack.sending import Sender


class Slack(Channel):
    """A conversation is the `CHANNEL` of direct messages, or `CHANNEL/TS` for a thread."""

    name = "slack"
    settings = (
        Setting(
            "token_env",
            "The bot token, which starts with xoxb-. At https://api.slack.com/apps, create an app "
            "from the manifest in docs/guides/slack.md, install it to your workspace, and copy "
            "the Bot User OAuth Token from OAuth & Permissions.",
            default="SLACK_BOT_TOKEN",
            secret=True,
        ),
        Setting(
            "app_token_env",
            "The app-level token, which starts with xapp-. In the same app, under Basic "
            "Information and App-Level Tokens, generate one with the scope connections:write.",
            default="SLACK_APP_TOKEN",
            secret=True,
        ),
        Setting(
            "api_url",
            "The address of the Web API. Change it only if your Slack is not at slack.com.",
            default="https://slack.com/api",
        ),
    )
    seconds_between = 1
    has_buttons = True

    @cached_property
    def _api(self) -> "WebApi":
        from prompt_objects.channels.slack.api import WebApi

        return WebApi(*(self.values[each] for each in ("api_url", "token_env", "app_token_env")))

    @cached_property
    def _sender(self) -> "Sender":
        from prompt_objects.channels.slack.sending import Sender

        return Sender(self._api)

    async def check(self) -> str:
        return await self._api.check()

    async def receive(self, inbox: Inbox) -> NoReturn:
        from prompt_objects.channels.slack.listening import receive

        await receive(self._api, inbox)

    def parts(self, message: Outgoing) -> Sequence[Outgoing]:
        return self._sender.parts(message)

    async def send(self, part: Outgoing) -> JsonValue:
        return await self._sender.send(part)

    async def private_conversation(self, person: str) -> str:
        with self._api.client() as slack:
            return str((await slack.conversations_open(users=person))["channel"]["id"])

    async def show_working(self, conversation: str, context: JsonValue) -> None:
        await self._sender.show_working(conversation, context)

    async def close_request(self, sent: JsonValue, outcome: str) -> None:
        if isinstance(sent, dict):
            await self._sender.close_request(sent, outcome)

    async def aclose(self) -> None:
        await self._api.http.aclose()
