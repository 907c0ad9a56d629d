"""The providers that we reach through Pydantic AI's model layer."""

import os

os.environ.setdefault("PYDANTIC_AI_NO_VERSION_CHECK", "1")
