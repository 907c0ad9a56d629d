"""The ways in: command line, REPL, terminal, HTTP, MCP and Python. They hold no rules."""
