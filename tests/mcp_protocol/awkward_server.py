"""An MCP server with odd tools, as some in the wild have. By hand, as the SDK would refuse them."""

import json
import os
import sys
from pathlib import Path

NOTHING = {"type": "object", "properties": {}}
TREE = {
    "type": "object",
    "properties": {"root": {"$ref": "#/$defs/Node"}},
    "$defs": {
        "Node": {
            "type": "object",
            "properties": {"label": {"type": "string"}, "next": {"$ref": "#/$defs/Node"}},
        }
    },
}
PLAIN = ("files.read", "files_read", "x" * 80, "variables", "crash", "hang", "picture", "fail")
TOOLS = [
    *({"name": name, "description": f"It is {name}.", "inputSchema": NOTHING} for name in PLAIN),
    {"name": "tree", "description": "It is tree.", "inputSchema": TREE},
    {"name": "bad_schema", "inputSchema": {"type": "object", "properties": {"a": {"type": "txt"}}}},
    {"name": "not_an_object", "inputSchema": {"type": "string"}},
    {"description": "It has no name."},
]


def call(name, arguments):
    if name == "crash":
        sys.exit("Out of cheese.")
    if name == "picture":
        return {"content": [{"type": "image", "data": "UE5H", "mimeType": "image/png"}]}
    if "shape" in (arguments or {}):
        texts = [{"type": "text", "text": each} for each in arguments["texts"]]
        return {"content": texts, "structuredContent": arguments["shape"]}
    text = json.dumps(dict(os.environ)) if name == "variables" else f"{name} got {arguments}"
    return {"content": [{"type": "text", "text": text}], "isError": name == "fail"}


with Path("starts.txt").open("a") as starts:
    print(os.getpid(), file=starts)
print("A banner that is not JSON", flush=True)
for line in sys.stdin:
    asked = json.loads(line)
    params = asked.get("params") or {}
    if "id" not in asked or params.get("name") == "hang":
        continue
    if asked["method"] == "initialize":
        hello = {"capabilities": {"tools": {}}, "serverInfo": {"name": "awkward", "version": "1"}}
        hello["instructions"] = "Look at the tree before you read."
        reply = {"result": hello | {"protocolVersion": "2025-06-18"}}
    elif asked["method"] == "tools/list":
        first = {"tools": TOOLS[:3], "nextCursor": "rest"}
        reply = {"result": {"tools": TOOLS[3:]} if params.get("cursor") else first}
    elif asked["method"] == "tools/call":
        reply = {"result": call(params["name"], params.get("arguments"))}
    else:
        reply = {"error": {"code": -32601, "message": "No such method"}}
    print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **reply}), flush=True)
