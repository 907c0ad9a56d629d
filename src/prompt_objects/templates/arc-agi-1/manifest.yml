description: A team that solves ARC-AGI-1 grid puzzles by writing and testing programs
default_po: solver

# Task files hold the answers, and so does the web. With no standard library, no object can hold
# or gain a way to read files, fetch pages or run commands.
stdlib: false

# For one message, so for one task when a folder is scored.
limits:
  model_calls: 80
  cost_usd: 2
