"""Every failure as a status and `{error}` text that names the cause."""

from collections.abc import Mapping
from json import JSONDecodeError
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from prompt_objects.core.errors import PromptObjectsError
from prompt_objects.core.text import one_line, storable
from prompt_objects.interfaces.web.protocol import ERRORS

_FAULTS_SHOWN = 3
_SEE_ROUTES = "/openapi.json lists the routes."


class Failure(BaseModel):
    error: str


def failure(status: int, text: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"error": storable(text)}, status, headers)


def status_of(error: PromptObjectsError) -> int:
    return next((status for status, kind in ERRORS.items() if isinstance(error, kind)), 503)


def explain_failures(app: FastAPI) -> None:
    @app.exception_handler(PromptObjectsError)
    async def ours(_: Request, error: PromptObjectsError) -> JSONResponse:
        return failure(status_of(error), str(error))

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        if isinstance(error.__cause__, JSONDecodeError):
            return failure(400, _unreadable(error.__cause__))
        return failure(400, " ".join(map(_fault, error.errors()[:_FAULTS_SHOWN])))

    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        if error.status_code == 204:
            return Response(status_code=204)
        path, text = one_line(request.scope["path"], 120), error.detail
        if error.status_code == 404:
            text = f"There is no route {path}. {_SEE_ROUTES}"
        elif error.status_code == 405:
            text = f"{path} does not take {request.method}. {_SEE_ROUTES}"
        elif error.status_code == 400 and error.__cause__:
            text = _unreadable(error.__cause__)
        return failure(error.status_code, text, error.headers)

    @app.exception_handler(Exception)
    async def unexpected(_: Request, error: Exception) -> JSONResponse:
        return failure(500, f"Unexpected {type(error).__name__}. The server's log has more.")


def _unreadable(cause: BaseException) -> str:
    return f"The body is not valid JSON in UTF-8: {one_line(str(cause))}."


def _fault(fault: dict[str, Any]) -> str:
    if not (field := one_line(".".join(map(str, fault["loc"][1:])), 80)):
        if fault["type"] == "value_error":
            return str(fault["ctx"]["error"])
        return "The body must be one JSON object. /openapi.json gives its keys."
    if fault["type"] == "missing":
        return f"`{field}` is required."
    return f"`{field}`: {fault['msg'].removeprefix('Value error, ').rstrip('.')}."
