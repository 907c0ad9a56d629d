"""An imitation of Slack's Web API and Socket Mode, used as `support.telegram.FakeTelegram` is.

It grants the scopes and sends the events of the app manifest in docs/guides/slack.md only.
"""

import html
import json
import mimetypes
import re
import time
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path

from aiohttp import web
from ruamel.yaml import YAML
from support.chat_service import Arrived, ChatService, units

OWNER, GUEST, STRANGER, BOT, CHANNEL = "U01", "U02", "U03", "U0BOT", "C01"
TOKEN, APP_TOKEN = "xoxb-imitation-of-a-bot-token", "xapp-imitation-of-an-app-token"
NAMES = {OWNER: "Olga", GUEST: "Gus", BOT: "Acme"}
SCOPES = {
    "chat.postMessage": "chat:write",
    "chat.update": "chat:write",
    "conversations.open": "im:write",
    "conversations.replies": "channels:history",
    "files.completeUploadExternal": "files:write",
    "files.getUploadURLExternal": "files:write",
    "files.info": "files:read",
    "reactions.add": "reactions:write",
    "reactions.remove": "reactions:write",
    "users.info": "users:read",
}
SECTIONS = ("rich_text_section", "rich_text_quote", "rich_text_preformatted")


class Refused(Exception):
    def __init__(self, error, **more):
        self.body = {"ok": False, "error": error, **more}


@cache
def app_manifest():
    page = (Path(__file__).parents[2] / "docs/guides/slack.md").read_text()
    return YAML(typ="safe").load(re.search(r"(?s)```yaml\n(display_information.*?)```", page)[1])


def direct(user):
    """The channel of a person's direct messages."""
    return f"D{user}"


class FakeSlack(ChatService):
    """Change `token`, `app_token`, `scopes`, `is_down` or `gone`, or call `limit`."""

    def __init__(self):
        super().__init__()
        self.token, self.app_token = TOKEN, APP_TOKEN
        self.variables = {"SLACK_BOT_TOKEN": TOKEN, "SLACK_APP_TOKEN": APP_TOKEN}
        self.scopes = set(app_manifest()["oauth_config"]["scopes"]["bot"])
        self.unconfirmed, self.files, self.reactions, self.sockets = {}, {}, set(), []
        self._ids, self._history, self._tickets = count(1), [], set()

    def entry(self, **more):
        """For the manifest's `channels`."""
        tokens = {"token_env": "SLACK_BOT_TOKEN", "app_token_env": "SLACK_APP_TOKEN"}
        return {**tokens, "api_url": f"{self.url}/api", "owners": [OWNER], **more}

    def say(self, text="", sender=OWNER, chat=None, thread=None, file=None, flip=False, **more):
        """`text` is in Slack's markup. A mention is two events, whose order `flip` reverses."""
        channel = chat or direct(sender)
        event = {"type": "message", "user": sender, "channel": channel, "text": text}
        event |= {"ts": self._ts()} | ({"thread_ts": thread} if thread else {})
        if parent := next((each for each in self._history if each["ts"] == thread), None):
            event["parent_user_id"] = parent["user"]
        if file:
            event |= {"subtype": "file_share", "files": [self.stored(*file)]}
        self._history.append(event := event | more)
        events = {"message.im" if channel[0] == "D" else "message.channels": event}
        if f"<@{BOT}>" in text and channel[0] != "D":
            events["app_mention"] = event | {"type": "app_mention"}
        for name in sorted(events, reverse=not flip):
            if name in app_manifest()["settings"]["event_subscriptions"]["bot_events"]:
                self.deliver("events_api", {"type": "event_callback", "event": events[name]})
        return event

    def press(self, message, label=None, sender=OWNER, data=None):
        action = {"value": data or message.buttons[label], "action_ts": self._ts()}
        shown = {"ts": message.id} | ({"thread_ts": message.thread} if message.thread else {})
        who = {"id": sender, "username": NAMES.get(sender, "sam").lower()}
        payload = {"user": who, "channel": {"id": message.chat}, "message": shown}
        self.deliver("interactive", {"type": "block_actions", "actions": [action], **payload})

    def stored(self, name, data):
        """A file, as an event describes it."""
        number = f"F{next(self._ids)}"
        described = {"id": number, "name": name, "mimetype": mimetypes.guess_type(name)[0]}
        described |= {"size": len(data), "url_private_download": f"{self.url}/files/{number}"}
        self.files[number] = described, data
        return described

    def deliver(self, kind, payload):
        """What is not acknowledged comes again on the next connection."""

        async def add():
            envelope = {"envelope_id": f"e{next(self._ids)}", "type": kind, "payload": payload}
            self.unconfirmed[envelope["envelope_id"]] = envelope | {"retry_attempt": 0}
            await self._push(self.unconfirmed[envelope["envelope_id"]])

        self._do(add())

    def interrupt(self, reason="refresh_requested"):
        """Ask for a new connection, or with no reason, just close this one."""

        async def end():
            if reason:
                await self._push({"type": "disconnect", "reason": reason})
            if socket := self.sockets and self.sockets.pop():
                await socket.close()

        self._do(end())

    def _ts(self):
        return f"{int(time.time())}.{next(self._ids) * 10:06}"

    async def _push(self, frame):
        with suppress(ConnectionError, IndexError):
            await self.sockets[-1].send_json(frame)

    def _routes(self):
        return [
            web.route("*", "/api/{method}", self._call),
            web.get("/link", self._link),
            web.get("/files/{id}", self._download),
            web.post("/upload/{id}", self._upload),
        ]

    async def _link(self, request):
        self._tickets.remove(request.query["ticket"])
        await (socket := web.WebSocketResponse()).prepare(request)
        try:
            self.sockets.append(socket)
            await self._push({"type": "hello", "num_connections": len(self.sockets)})
            for envelope in list(self.unconfirmed.values()):
                await self._push(envelope | {"retry_attempt": 1})
            async for frame in socket:
                if frame.type is web.WSMsgType.TEXT:
                    self.unconfirmed.pop(frame.json()["envelope_id"], None)
        finally:
            self.sockets = [each for each in self.sockets if each is not socket]
        return socket

    async def _download(self, request):
        self.calls.append(("download", dict(request.headers)))
        if location := request.query.get("moved"):
            raise web.HTTPFound(location)
        is_signed = request.headers.get("authorization") == f"Bearer {self.token}"
        if not (is_signed and "files:read" in self.scopes):
            return web.Response(text="<h1>Sign in</h1>", content_type="text/html")
        return web.Response(body=self.files[request.match_info["id"]][1])

    async def _upload(self, request):
        described, _ = self.files[request.match_info["id"]]
        self.files[described["id"]] = described, (data := await request.read())
        assert len(data) == described["size"]
        return web.Response(text=f"OK - {len(data)}")

    async def _call(self, request):
        method, is_json = request.match_info["method"], request.content_type == "application/json"
        fields = {**request.query, **await (request.json() if is_json else request.post())}
        token = fields.pop("token", request.headers.get("authorization", "").partition(" ")[2])
        self.calls.append((method, fields))
        if seconds := self._seconds_to_wait(method):
            headers = {"Retry-After": str(seconds)}
            return web.json_response(Refused("ratelimited").body, status=429, headers=headers)
        try:
            if token != (self.app_token if method == "apps.connections.open" else self.token):
                raise Refused("invalid_auth")
            if method in SCOPES and SCOPES[method] not in self.scopes:
                raise Refused("missing_scope", needed=SCOPES[method])
            if fields.get("channel", fields.get("channel_id")) in self.gone:
                raise Refused("channel_not_found")
            body = {"ok": True, **getattr(self, f"_{method.replace('.', '_')}")(**fields)}
        except Refused as refusal:
            body = refusal.body
        return web.json_response(body, headers={"X-OAuth-Scopes": ",".join(self.scopes)})

    def _auth_test(self):
        return {"user": "acme", "user_id": BOT, "team": "Acme", "bot_id": "B01"}

    def _apps_connections_open(self):
        self._tickets.add(ticket := f"t{next(self._ids)}")
        return {"url": f"ws{self.url[4:]}/link?ticket={ticket}"}

    def _users_info(self, user, **_):
        return {"user": {"id": user, "name": user.lower(), "real_name": NAMES.get(user, "Sam")}}

    def _conversations_open(self, users):
        return {"channel": {"id": direct(users)}}

    def _conversations_replies(self, channel, ts, latest, **_):
        thread = [each for each in self._history if ts in (each["ts"], each.get("thread_ts"))]
        return {"messages": [e for e in thread if e["channel"] == channel and e["ts"] < latest]}

    def _chat_postMessage(self, **fields):
        assert fields["unfurl_links"] is fields["unfurl_media"] is False
        return self._arrive(fields["channel"], fields, **read_message(**fields))

    def _chat_update(self, channel, ts, **fields):
        [message] = [each for each in self.arrived if (each.chat, each.id) == (channel, ts)]
        vars(message).update(read_message(**fields))
        return {}

    def _reactions_add(self, channel, timestamp, name):
        self.reactions.add((channel, timestamp, name))
        return {}

    def _reactions_remove(self, channel, timestamp, name):
        if (channel, timestamp, name) not in self.reactions:
            raise Refused("no_reaction")
        self.reactions.remove((channel, timestamp, name))
        return {}

    def _files_info(self, file):
        return {"file": self.files[file][0]}

    def _files_getUploadURLExternal(self, filename, length):
        assert int(length) > 0
        number = self.stored(filename, bytes(int(length)))["id"]
        return {"file_id": number, "upload_url": f"{self.url}/upload/{number}"}

    def _files_completeUploadExternal(self, files, channel_id, **fields):
        [(described, data)] = [self.files[each["id"]] for each in json.loads(files)]
        self._arrive(channel_id, fields, file=(described["name"], data))
        return {"files": [described]}

    def _arrive(self, channel, fields, **content):
        thread, ts = fields.get("thread_ts"), self._ts()
        parents = [each["ts"] for each in self._history if "thread_ts" not in each]
        assert thread is None or thread in parents, "thread_ts must be a parent's ts"
        event = {"type": "message", "user": BOT, "bot_id": "B01", "channel": channel, "ts": ts}
        event |= {"text": fields.get("text", "")} | ({"thread_ts": thread} if thread else {})
        self._history.append(event)
        self.arrived.append(Arrived(channel, thread, ts, fields, **content))
        echo = {"envelope_id": ts, "type": "events_api", "payload": {"event": event}}
        self._echo = self._loop.create_task(self._push(echo))
        return {"channel": channel, "ts": ts}


def read_message(text, blocks=(), link_names=False, parse="none", **_):
    """Its text and buttons. It must be within Slack's limits, and mention nobody."""
    assert text and units(text) <= 4000 and not re.search("[<>]|&(?!amp;|lt;|gt;)", text)
    assert not link_names and parse == "none"
    assert len(blocks) <= 50 and len(json.dumps(blocks, ensure_ascii=False)) <= 13_000
    lines, buttons = [], {}
    for block in blocks:
        elements = block["elements"]
        assert elements
        if block["type"] == "actions":
            assert len({each["action_id"] for each in elements}) == len(elements) <= 25
            assert all(0 < units(each["text"]["text"]) <= 75 for each in elements)
            buttons |= {each["text"]["text"]: each["value"] for each in elements}
        elif block["type"] == "context":
            assert {each["type"] for each in elements} == {"plain_text"}
            lines += [each["text"] for each in elements]
        else:
            assert block["type"] == "rich_text"
            for section in elements:
                assert section["type"] in SECTIONS and section["elements"]
                for each in section["elements"]:
                    assert each["type"] in ("text", "link") and each["text"]
                    assert each.get("style", {}).keys() <= {"bold", "italic", "strike", "code"}
                    assert each.get("url", "http").lower().startswith("http")
                lines.append("".join(each["text"] for each in section["elements"]))
    return {"text": "\n".join(lines) or html.unescape(text), "buttons": buttons}
