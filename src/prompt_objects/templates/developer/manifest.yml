description: A coding team that searches, edits, runs tests and reviews
default_po: coordinator
limits:
  model_calls: 400
  deadline: 1h
# Each command asks for your approval. To let some run unasked, list them:
# allow: ["run_command(pytest *)", "run_command(git status)", "run_command(git diff)"]
