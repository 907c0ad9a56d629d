"""The document in which an artifact runs. Its own header sandboxes it, wherever it is opened."""

import html
import json
import re
from importlib.resources import files

from starlette.responses import HTMLResponse
from starlette.types import Scope

from prompt_objects.interfaces.web.pages import own_folder

_BRIDGE, _MOUNT = (
    files(__name__).joinpath(n).read_text("utf-8") for n in ("bridge.js", "mount.js")
)
_FENCED = re.compile(r"```\w*[ \t]*\r?\n(.*)\n```", re.DOTALL)
_CODE = re.compile(
    r"""(import|export|function|const|let|var|class|interface|type)\s|//|/\*|["']use |\(|React"""
)
_JSX_MARKS = re.compile(r"\A<>|\sclassName=|\s(on[A-Z]\w*|style)=\{")
# Models load these from a CDN out of habit. We have them here.
_SUPPLIED = re.compile(
    r"""<script\s[^<>]{0,300}?src=["'](?:https?:)?//[^"'<>]{0,200}?"""
    r"""(?:/react(?:-dom)?[@/.]|babel|tailwindcss)[^<>]{0,500}>\s*</script>""",
    re.IGNORECASE,
)


def frame_response(scope: Scope, title: str, source: str) -> HTMLResponse:
    policy = (
        "sandbox allow-scripts allow-forms; default-src 'none'; "
        f"script-src 'unsafe-inline' 'unsafe-eval' {own_folder(scope, 'vendor')}; "
        "style-src 'unsafe-inline'; img-src data: blob:; media-src data: blob:; font-src data:; "
        "form-action 'none'; base-uri 'none'; frame-ancestors 'self'"
    )
    headers = {
        "content-security-policy": policy,
        "cache-control": "no-cache",
        "x-dns-prefetch-control": "off",
    }
    return HTMLResponse(_document(title, source.strip(), scope.get("root_path", "")), 200, headers)


def _document(title: str, source: str, prefix: str) -> str:
    if fenced := _FENCED.fullmatch(source):
        source = fenced[1].strip()
    is_element = source.startswith("<") and "<script" not in source and _JSX_MARKS.search(source)
    is_jsx = bool(is_element or _CODE.match(source))
    needs_babel = is_jsx or "text/babel" in source or "text/jsx" in source
    needs_react = needs_babel or "React" in source
    # Tailwind's reset would strip the look from plain HTML that does not use it.
    wanted = {
        "tailwind": "class" in source,
        "react": needs_react,
        "react-dom": needs_react,
        "babel": needs_babel,
    }
    libraries = "".join(
        f'<script src="{html.escape(prefix)}/vendor/{name}.js" crossorigin></script>'
        for name, is_wanted in wanted.items()
        if is_wanted
    )
    if is_jsx:
        code = f"export default () => <>{source}</>" if is_element else source
        literal = json.dumps(code).replace("<", "\\u003c")
        body = f'<div id="root"></div><script>{{{_MOUNT}\nmount({literal});}}</script>'
    else:
        body = _SUPPLIED.sub("", source)
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        f'<meta name="viewport" content="width=device-width"><title>{html.escape(title)}</title>'
        "<style>@layer theme, base; @layer base { :root { background: #fff; color: #111; "
        "font-family: system-ui, sans-serif } }</style>"
        f"<script>{_BRIDGE}</script>{libraries}{body}"
    )
