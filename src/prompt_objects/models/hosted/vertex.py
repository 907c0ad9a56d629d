"""Gemini on Google Cloud's Vertex AI: with an express key, or with a project's credentials."""

from google.genai.types import HttpRetryOptions
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.providers.google_cloud import GoogleCloudProvider

from prompt_objects.core.model import ModelError
from prompt_objects.models.endpoint import Endpoint
from prompt_objects.models.hosted.model import HostedModel, Traits
from prompt_objects.models.http import HttpClient


def connect(endpoint: Endpoint, client: HttpClient) -> HostedModel:
    options = {} if endpoint.key else dict(endpoint.options)
    project = options.get("GOOGLE_CLOUD_PROJECT")
    if not (endpoint.key or project or "GOOGLE_APPLICATION_CREDENTIALS" in options):
        raise ModelError(
            "auth",
            f"{endpoint.id} needs GOOGLE_VERTEX_API_KEY, or else GOOGLE_CLOUD_PROJECT and a login "
            "by `gcloud auth application-default login`.",
        )
    provider = GoogleCloudProvider(
        api_key=endpoint.key,
        project=project,
        # With a location, the library does not take the Gemini API's key for ours.
        location=None if endpoint.key else options.get("GOOGLE_CLOUD_LOCATION", "global"),
        base_url=endpoint.url or None,
        http_client=client,
        retry_options=HttpRetryOptions(attempts=1),
    )
    traits = Traits(flags_errors=True, schema_with_tools=True)
    return HostedModel(endpoint, GoogleModel(endpoint.model, provider=provider), traits)
