"""Anthropic's Messages API and OpenAI's Responses API, spoken over our own HTTP client.

Pydantic AI and the SDKs under it would triple the CPU of a step. What each model takes still comes
from the library's profiles, and a test holds our requests and stored replies equal to its own.
"""
