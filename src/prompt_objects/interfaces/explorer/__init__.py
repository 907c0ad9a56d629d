"""The Thread Explorer: a thread and its delegations as one HTML file that loads nothing."""

import json
from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markdown_it import MarkdownIt
from markupsafe import Markup

from prompt_objects.app import Node
from prompt_objects.core.text import counted, one_line, storable
from prompt_objects.interfaces.explorer.outline import Outline

# Some markdown takes more than linear time to parse, and a reply this long is seldom prose.
_LONGEST_MARKDOWN = 20_000
_MARKDOWN = MarkdownIt("js-default", {"breaks": True}).disable("image")
_SCRIPT = "".join((files(__name__) / name).read_text("utf-8") for name in ("page.js", "search.js"))
_STYLE = (files(__name__) / "page.css").read_text("utf-8")
POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'; "
    f"img-src data:; script-src 'sha256-{b64encode(sha256(_SCRIPT.encode()).digest()).decode()}'"
)


def explorer_page(top: Node) -> str:
    page = _template().render(
        outline=Outline(top), policy=POLICY, script=Markup(_SCRIPT), style=Markup(_STYLE)
    )
    return storable(page)


@cache
def _template() -> Template:
    templates = Environment(
        loader=PackageLoader(__name__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"prose": _prose, "shown": _shown, "brief": _brief, "counted": counted}
    return templates.get_template("page.html")


def _prose(text: str) -> Markup:
    if len(text) > _LONGEST_MARKDOWN:
        return Markup('<p class="plain">{}</p>').format(text)
    return Markup(_MARKDOWN.render(text))


def _shown(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)


def _brief(value: object) -> str:
    if isinstance(value, dict):
        value = ", ".join(f"{key}: {_shown(inner)[:200]}" for key, inner in value.items())
    return one_line(_shown(value), 140)
