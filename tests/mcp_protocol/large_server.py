"""An MCP server with as many tools as its argument says, of the size that real ones have."""

import json
import sys
from itertools import count, islice, product

THINGS = """issue pull_request issue_comment review branch release milestone label webhook key
workflow_run artifact secret environment deployment team_member project_card discussion gist tag
commit_status check_run package code_alert repository_invite wiki_page runner ruleset autolink
notification"""
ACTIONS = {"list": "List", "get": "Read", "create": "Open", "update": "Edit", "delete": "Remove"}
SCHEMA = {
    "type": "object",
    "properties": {
        "owner": {"type": "string", "description": "The user or organisation that owns it"},
        "repo": {"type": "string", "description": "The name of the repository"},
        "id": {"type": "integer", "description": "Its number, as a listing gives it"},
    },
    "required": ["owner", "repo"],
}


def tools():
    for version in count(1):
        for thing, (action, verb) in product(THINGS.split(), ACTIONS.items()):
            yield {
                "name": f"{action}_{thing}" + (f".v{version}" if version > 1 else ""),
                "description": f"{verb} the {thing.replace('_', ' ')} of a repository. The token "
                "needs access to that repository, and the result is JSON.",
                "inputSchema": SCHEMA,
            }


def answer(method, params):
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "large", "version": "1"}}
        return {"result": about | {"protocolVersion": "2025-06-18"}}
    if method == "tools/list":
        return {"result": {"tools": list(islice(tools(), int(sys.argv[1])))}}
    if method == "tools/call":
        is_wrong = "repo" not in (params.get("arguments") or {})
        text = "Bad request" if is_wrong else f"Did {params['name']}"
        return {"result": {"content": [{"type": "text", "text": text}], "isError": is_wrong}}
    return {"error": {"code": -32601, "message": "No such method"}}


for asked in map(json.loads, sys.stdin):
    if "id" in asked:
        reply = answer(asked["method"], asked.get("params"))
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **reply}), flush=True)
