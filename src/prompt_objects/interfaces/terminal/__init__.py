"""What the commands and the REPL share: writing text, asking a person, and following a run."""
