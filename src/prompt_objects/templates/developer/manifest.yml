description: A coding team that searches, edits, runs tests and reviews
default_po: coordinator
commands: sandbox
# Commands run unasked, with no network, and can write only the working directory. To open more:
# command_paths: {read: [~/data], write: [~/.gradle]}
limits:
  model_calls: 400
  deadline: 1h
  keep_results: 10  # Long results older than ten replies may be dropped, to save tokens.
