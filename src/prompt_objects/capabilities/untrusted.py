"""The rules of `untrusted: ask`: what a call's result is marked with, and which calls must ask.

They read marks and arguments only. No model takes part.
"""

import html
import re
from collections.abc import Callable, Container
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote_plus

from prompt_objects.capabilities.flows import COMMANDS, HTTP, flow_of
from prompt_objects.capabilities.mcp.reference import McpReference
from prompt_objects.capabilities.registry import Registry
from prompt_objects.capabilities.stdlib.addresses import is_listed
from prompt_objects.core import links
from prompt_objects.core.capability import Result
from prompt_objects.core.marks import Mark, MarkSource
from prompt_objects.core.text import as_text, one_line, verbatim

# These give a text as it was stored or typed. Others can build an address from their arguments.
_QUOTING = ("read_file", "get_env_data", "load_skill", "ask_human")
_JSON_ESCAPE = re.compile(r"(?<!\\)\\++u([0-9a-fA-F]{4})")
_MARKUP = re.compile(r"[<\x00-\x1f]")
_NAMING_ARGUMENTS = ("url", "path", "source", "key", "command", "name")


@dataclass(frozen=True)
class Decision:
    """With a `warning`, a person must approve. With `trusted_only`, redirects are held in too."""

    warning: str = ""
    trusted_only: bool = False


@dataclass(frozen=True)
class MarkedCall:
    """A call, with the `mark` of all that its writer had read and the `addresses` it was given."""

    registry: Registry
    name: str
    arguments: dict[str, Any]
    mark: Mark
    addresses: Container[str]

    def decide(self) -> Decision:
        manifest = self.registry.definitions.manifest
        if manifest.untrusted != "ask" or not self._could_leak:
            return Decision()
        host, port = self._destination
        if host and is_listed(manifest.trusted_hosts, host, port):
            return Decision(trusted_only=True)
        # A command can do anything, so `allow` speaks only for a tool that a person chose.
        if self.name in manifest.allow and self.registry.kind(self.name) != "stdlib":
            return Decision()
        private = [each.what for each in self.mark.private] + self._secrets
        holds = f", and holds private data ({_listed(private)})" if private else ""
        if self._is_built_in(COMMANDS):
            leaves = "The command below could send any of your files away."
        else:
            leaves = f"What is shown below would go to {verbatim(host or self.name)}."
        return Decision(f"{_has_read(self.mark)}{holds}. {leaves}")

    def own_mark(self, run_id: str, call_id: str, scrub: Callable[[str], str]) -> Mark:
        """What the capability itself brings in."""
        flow = flow_of(self.registry, self.name)
        if not (flow.outside or flow.private):
            return Mark()
        subject = next((self.arguments[k] for k in _NAMING_ARGUMENTS if k in self.arguments), "")
        source = MarkSource(
            what=one_line(f"{self.name} {scrub(as_text(subject))}", 160),
            run_id=run_id,
            call_id=call_id,
            address=None if self._could_leak else scrub(self._url)[:2000] or None,
        )
        # What a secret unlocks is as private as the secret.
        is_private = bool(flow.private or self._secrets)
        return Mark(outside=(source,) * flow.outside, private=(source,) * is_private)

    def addresses_given_by(self, result: Result, read: Mark) -> tuple[str, ...]:
        """The addresses in a result that a hostile text cannot have had put there.

        `read` is the mark of the files, values and answers that the call read.
        """
        found = self._addresses_in(result, read)
        can_hide_data = self.mark.outside and self.mark.private
        if found and can_hide_data and not self._is_plain_get_of_given_address:
            found = self._not_echoed(found)
        return links.address_keys(found)

    def _addresses_in(self, result: Result, read: Mark) -> set[str]:
        if self._is_built_in(["download_file"]):
            return set()  # Its result names the file, and holds nothing of the page.
        if flow_of(self.registry, self.name).outside:
            return links.addresses_in_page(result.text, self._url)
        if read.outside:
            [source, *others] = read.outside
            is_download = self._is_built_in(["read_file"]) and not (others or result.is_error)
            page = source.address if is_download else None
            return links.addresses_in_page(result.text, page) if page else set()
        is_quote = self._is_built_in(_QUOTING) and not result.is_error
        return links.addresses_in(result.text) if is_quote or not self.mark.outside else set()

    @property
    def _could_leak(self) -> bool:
        if not (self.mark.outside and flow_of(self.registry, self.name).sends):
            return False
        # A command reads files by itself.
        is_private = self.mark.private or self._secrets or self._is_built_in(COMMANDS)
        return bool(is_private) and not self._is_plain_get_of_given_address

    @property
    def _is_plain_get_of_given_address(self) -> bool:
        arguments = self.arguments
        return (
            bool(self._url)
            and self.name != "http_post"
            and str(arguments.get("method") or "GET").upper() == "GET"
            and not (arguments.get("headers") or self._secrets)
            and arguments.get("body") is None
            and links.address_key(self._url) in self.addresses
        )

    def _not_echoed(self, addresses: set[str]) -> set[str]:
        """A site or a tool that repeats what it is sent would otherwise vouch for any address."""
        sent, own = _decoded(as_text(self.arguments)).lower(), links.host_in(self._url)
        hosts = {each for each in map(links.host_in, addresses) if each == own or each not in sent}
        # Repeated markup becomes text that was never sent: `a<b></b>.com` reads as `a.com`.
        if _MARKUP.search(_decoded(self._url)):
            hosts &= {own}
        return {each for each in addresses if links.host_in(each) in hosts}

    @property
    def _url(self) -> str:
        return str(self.arguments.get("url", "")).strip() if self._is_built_in(HTTP) else ""

    @property
    def _secrets(self) -> list[str]:
        sent = as_text(self.arguments) if self._is_built_in(HTTP) else ""
        names = self.registry.definitions.manifest.secrets
        return [f"the secret {name}" for name in names if f"${{{name}}}" in sent]

    @property
    def _destination(self) -> tuple[str, int]:
        """The host and port, as the client that makes the request reads them. Empty if unknown."""
        import httpx2

        url, capability = self._url, self.registry.find(self.name)
        if isinstance(capability, McpReference):
            url = self.registry.definitions.manifest.mcp_servers[capability.server].url
        try:
            parsed = httpx2.URL(url)
            return parsed.host, parsed.port or (443 if parsed.scheme == "https" else 80)
        except (httpx2.InvalidURL, UnicodeError):
            return "", 0

    def _is_built_in(self, names: Container[str]) -> bool:
        """A person's primitive may have the name of one of ours."""
        return self.name in names and self.registry.kind(self.name) in ("stdlib", "universal")


def _decoded(text: str) -> str:
    """The text, followed by what it becomes as the escapes of URLs, JSON and HTML are undone."""
    forms = [text]
    for _ in range(3):
        plain = _JSON_ESCAPE.sub(lambda found: chr(int(found[1], 16)), unquote_plus(forms[-1]))
        forms.append(html.unescape(plain))
    return " ".join(dict.fromkeys(forms))


def warning_for_change(registry: Registry, mark: Mark, what: str = "change") -> str:
    if registry.definitions.manifest.untrusted != "ask" or not mark.outside:
        return ""
    return f"{_has_read(mark)}, which may have asked for this {what}."


def _has_read(mark: Mark) -> str:
    return f"This thread has read outside text ({_listed([each.what for each in mark.outside])})"


def _listed(sources: list[str]) -> str:
    return verbatim("; ".join(sources))
