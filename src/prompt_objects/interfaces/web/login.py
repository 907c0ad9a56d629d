"""Letting a browser in. It cannot put a header on a frame, a picture or a socket."""

import hmac

from fastapi import APIRouter, HTTPException, Request, Response

from prompt_objects.core.text import digest
from prompt_objects.interfaces.web.protocol import TOKEN_VARIABLE
from prompt_objects.interfaces.web.routing import Body

router = APIRouter(tags=["access"])

LOGIN = "/api/login"


class Login(Body):
    token: str


def is_same(given: str, expected: str) -> bool:
    """Comparing digests gives away neither the secret's length nor its start."""
    return hmac.compare_digest(digest(given.strip()), digest(expected))


def cookie_for(token: str) -> tuple[str, str]:
    """Its name and value. Ports share cookies, so each token has a name of its own."""
    proof = hmac.new(token.encode(), b"browser", "sha256").hexdigest()
    return f"prompt_objects_{digest(proof)[:8]}", proof


@router.post(LOGIN, status_code=204)
async def log_in(login: Login, request: Request, response: Response) -> None:
    """Trade the token for a cookie that lasts until the browser closes."""
    if not (token := request.app.state.token):
        return
    if not is_same(login.token, token):
        raise HTTPException(401, f"The token is wrong. Give the server's {TOKEN_VARIABLE}.")
    response.set_cookie(
        *cookie_for(token),
        path=request.scope.get("root_path") or "/",
        secure=request.headers.get("origin", "").startswith("https:"),
        httponly=True,
        samesite="strict",
    )
