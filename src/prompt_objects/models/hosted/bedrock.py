"""Amazon Bedrock's Converse API, with a Bedrock key or with any credentials that boto3 finds."""

import asyncio
from functools import partial
from typing import Any

from botocore.exceptions import BotoCoreError
from pydantic_ai.exceptions import UserError
from pydantic_ai.models.bedrock import BedrockConverseModel
from pydantic_ai.providers.bedrock import BedrockProvider

from prompt_objects.core.model import ModelError
from prompt_objects.models import failures
from prompt_objects.models.endpoint import Endpoint
from prompt_objects.models.hosted.model import HostedModel, Traits
from prompt_objects.models.http import HttpClient


def connect(endpoint: Endpoint, client: HttpClient) -> HostedModel:
    given = dict(endpoint.options)
    if endpoint.key and endpoint.url.startswith("http:"):
        fix = f"Write an https address in {endpoint.address_setting}"
        raise ModelError("auth", f"A Bedrock key cannot be sent over plain HTTP. {fix}.")
    options: dict[str, Any] = {
        "api_key": endpoint.key or None,
        "aws_access_key_id": given.get("AWS_ACCESS_KEY_ID"),
        "aws_secret_access_key": given.get("AWS_SECRET_ACCESS_KEY"),
        "aws_session_token": given.get("AWS_SESSION_TOKEN"),
        "profile_name": given.get("AWS_PROFILE"),
        "region_name": given.get("AWS_REGION") or given.get("AWS_DEFAULT_REGION"),
        "base_url": endpoint.url or None,
        "aws_read_timeout": client.timeout.read,
        "aws_connect_timeout": client.timeout.connect,
    }
    try:
        provider = BedrockProvider(**options)
    except UserError:
        raise ModelError("auth", f"{endpoint.id} needs a region. Set AWS_REGION.") from None
    except BotoCoreError as error:
        raise failures.no_credentials(endpoint, error) from None
    # Retries are the runtime's, and the provider has no setting for this.
    provider.client.meta.events.register_first("needs-retry.bedrock-runtime", _never)
    model = BedrockConverseModel(endpoint.model, provider=provider, settings={"cache": True})
    close = partial(asyncio.to_thread, provider.client.close)
    traits = Traits(
        flags_errors=True,
        needs_a_tool=True,
        schema_with_tools=True,
        hides_cut_streams=True,
        close=close,
    )
    return HostedModel(endpoint, model, traits)


def _never(**_: object) -> bool:
    return False
