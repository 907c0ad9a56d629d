"""The built UI. Its files hold none of an environment's data, so they need no token."""

import asyncio
import gzip
import html
import mimetypes
import re
from functools import lru_cache
from pathlib import Path

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import Scope

from prompt_objects.core.text import digest
from prompt_objects.interfaces.web.failures import failure

STATIC = Path(__file__).with_name("static")

_NOT_PAGES = ("api", "ws", "frame", "hooks", "openapi.json", "healthz", "readyz", "metrics")
_FILE = re.compile(r"((assets|vendor)/)?\w[\w.-]{0,200}", re.ASCII)
_NAMEABLE = re.compile(r"[a-z0-9.-]+(:[0-9]+)?(/[\w.~-]+)*", re.ASCII | re.IGNORECASE)
# The system's own table has been known to call scripts plain text.
_TYPES = mimetypes.MimeTypes()


def route_path(scope: Scope) -> str:
    """Without the prefix that the app is mounted under."""
    return str(scope["path"].removeprefix(scope.get("root_path", "")))


def own_folder(scope: Scope, folder: str) -> str:
    """A source in a Content-Security-Policy. An IPv6 address cannot be written in one."""
    site = Headers(scope=scope).get("host", "") + scope.get("root_path", "")
    return f"{site}/{folder}/" if _NAMEABLE.fullmatch(site) else "'self'"


def is_for_frames(scope: Scope) -> bool:
    """Artifacts ask for these public libraries with `Origin: null`."""
    return scope["method"] in ("GET", "HEAD") and route_path(scope).startswith("/vendor/")


async def page_for(scope: Scope) -> Response | None:
    """None if the request is not for the UI."""
    path, headers = route_path(scope).removeprefix("/"), Headers(scope=scope)
    folder = path.partition("/")[0]
    if scope["method"] not in ("GET", "HEAD") or folder in _NOT_PAGES:
        return None
    if path != "index.html" and _FILE.fullmatch(path) and (STATIC / path).is_file():
        return await asyncio.to_thread(_file, STATIC / path, headers)
    if folder in ("assets", "vendor"):
        return failure(404, "There is no such file. If the server was upgraded, reload the page.")
    return _index(scope) if not path or "text/html" in headers.get("accept", "") else None


def _index(scope: Scope) -> Response:
    try:
        page = (STATIC / "index.html").read_text(encoding="utf-8")
    except FileNotFoundError:
        return failure(503, "The UI is not built. Run scripts/build-ui.")
    base = f'<base href="{html.escape(scope.get("root_path", ""))}/"'
    policy = (
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
        "img-src 'self' data: blob:; font-src 'self' data:; connect-src 'self'; base-uri 'self'; "
        f"form-action 'none'; frame-ancestors 'none'; frame-src {own_folder(scope, 'frame')}"
    )
    headers = {"content-security-policy": policy, "cache-control": "no-cache"}
    return Response(page.replace('<base href="/"', base), 200, headers, "text/html")


def _file(file: Path, asked: Headers) -> Response:
    plain, packed, tag = _contents(file, file.stat().st_mtime_ns)
    is_hashed = file.parent.name == "assets"
    headers = {
        "cache-control": "public, max-age=31536000, immutable" if is_hashed else "no-cache",
        "etag": tag,
        "vary": "accept-encoding",
    }
    if file.parent.name == "vendor":
        # Without these a frame sees an error inside React as just "Script error".
        headers["access-control-allow-origin"] = "*"
        headers["cross-origin-resource-policy"] = "cross-origin"
    if asked.get("if-none-match") == tag:
        return Response(None, 304, headers)
    if is_packed := "gzip" in asked.get("accept-encoding", ""):
        headers["content-encoding"] = "gzip"
    media_type = _TYPES.guess_type(file.name)[0] or "application/octet-stream"
    return Response(packed if is_packed else plain, 200, headers, media_type)


@lru_cache(maxsize=128)
def _contents(file: Path, _modified: int) -> tuple[bytes, bytes, str]:
    data = file.read_bytes()
    return data, gzip.compress(data, 6), f'W/"{digest(data)[:32]}"'
