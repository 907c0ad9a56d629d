"""Prints the server's OpenAPI document, from which the UI's types are generated."""

import json
from unittest.mock import Mock

from prompt_objects.interfaces.web.app import create_app

# The routes are the same for every environment.
document = create_app(Mock()).openapi()
schemas = document["components"]["schemas"]
sent = json.dumps(
    [route.get("requestBody") for path in document["paths"].values() for route in path.values()]
)
# A reply has every field, whether or not it has a default.
for name, schema in schemas.items():
    if "properties" in schema and f'/{name}"' not in sent and name != "StateChange":
        schema["required"] = list(schema["properties"])
print(json.dumps(document))
