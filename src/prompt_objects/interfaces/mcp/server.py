"""An environment's tools, prompts and resources as one MCP server, for any transport."""

import asyncio
from functools import cache
from typing import get_type_hints

from mcp import MCPError, types

from prompt_objects.app import App
from prompt_objects.core.errors import PromptObjectsError, suggest
from prompt_objects.core.primitive import primitive
from prompt_objects.interfaces.mcp import tools
from prompt_objects.interfaces.mcp.call import Call, InputRequired
from prompt_objects.prompts.wire import Context, McpServer

_TOOLS = {each.__name__: primitive(each) for each in (*tools.ACTING, *tools.READING)}
_INSTRUCTIONS = (
    "Each prompt object here is an agent with its own tools and memory. Find one with "
    "list_prompt_objects, and give it work with send_message."
)


def mcp_server(env: App, *, approves: bool, stopping: asyncio.Event) -> McpServer:
    """`approves`: the client's model may approve. Once `stopping` is set, no call waits."""

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=_listed())

    async def call_tool(
        context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        if not (tool := _TOOLS.get(params.name)):
            unknown = f"There is no tool {params.name[:80]!r}. {suggest(params.name, _TOOLS)}"
            raise MCPError(types.INVALID_PARAMS, unknown)
        try:
            call = Call(env, context, params, approves, stopping)
            result = await tool(call, **tool.bind(params.arguments or {}))
        except InputRequired as question:
            return question.result
        except PromptObjectsError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        return types.CallToolResult(
            content=[types.TextContent(text=result.model_dump_json())],
            structured_content=result.model_dump(mode="json"),
            is_error=params.name == "send_message" and result.status == "failed",
        )

    return McpServer(
        env.prompts, instructions=_INSTRUCTIONS, on_list_tools=list_tools, on_call_tool=call_tool
    )


@cache
def _listed() -> list[types.Tool]:
    return [
        types.Tool(
            name=name,
            description=each.tool.description,
            input_schema=each.tool.parameters,
            output_schema=get_type_hints(each.function)["return"].model_json_schema(
                mode="serialization"
            ),
            annotations=types.ToolAnnotations(read_only_hint=each.function in tools.READING),
        )
        for name, each in _TOOLS.items()
    ]
