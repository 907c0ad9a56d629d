"""What the commands, the REPL and the TUI share: writing text, asking, and following a run."""
