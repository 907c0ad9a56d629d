"""An environment as an MCP server. Nothing here is imported until a client needs it."""
