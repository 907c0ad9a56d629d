"""The ways in: command line, REPL and HTTP. They hold no rules of their own."""
