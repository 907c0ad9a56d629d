"""The tools of MCP servers as capabilities. The SDK is imported when one is first used."""
