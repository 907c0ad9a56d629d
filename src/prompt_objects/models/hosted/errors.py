"""The errors of pydantic-ai and of the SDKs under it, as ours."""

from pydantic_ai import exceptions as ai

from prompt_objects.core.model import ModelError
from prompt_objects.models import failures
from prompt_objects.models.endpoint import Endpoint

# The library sorts errors by each provider's own codes. These are the statuses that they stand for.
_STATUSES = (
    (ai.ModelQuotaExceededError, 402),
    (ai.ModelRateLimitError, 429),
    (ai.ModelContextWindowExceededError, 413),
    (ai.ModelAuthenticationError, 401),
    (ai.ModelNotFoundError, 404),
)
# By name, because each comes from an SDK that may not be installed.
_NO_CREDENTIALS = ("NoCredentialsError", "DefaultCredentialsError", "RefreshError")


def classified(server: Endpoint, error: Exception) -> ModelError:
    if any(type(each).__name__ in _NO_CREDENTIALS for each in (error, error.__cause__)):
        return failures.no_credentials(server, error)
    if isinstance(error, ai.UserError):
        return failures.rejection(server, error)
    if isinstance(error, ai.ModelHTTPError):
        status = next((s for kind, s in _STATUSES if isinstance(error, kind)), error.status_code)
        wait = (error.headers or {}).get("retry-after")
        return failures.refusal(server, status, error.body or error.message, wait)
    if isinstance(error, ai.ModelConnectionError | OSError):
        return failures.outage(server, error)
    if not isinstance(error, ai.ModelAPIError) or _is_about_the_reply(error):
        return failures.unreadable(server, error)
    body = {"error": error.body or error.message, "code": error.provider_error_code}
    for kind, status in (*_STATUSES, (ai.ModelRequestRejectedError, 400)):
        if isinstance(error, kind):
            return failures.refusal(server, status, body)
    return failures.stream_error(server, body)


def _is_about_the_reply(error: Exception) -> bool:
    """The library also reports an SDK's failure to parse a reply as an error of the API."""
    cause = error.__cause__
    is_parsing = isinstance(cause, ValueError) or type(cause).__name__ == "ResponseValidationError"
    return is_parsing or isinstance(error, ai.UnexpectedModelBehavior)
