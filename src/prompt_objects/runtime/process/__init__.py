"""This process: its presence among the others, its tasks, threads and child processes."""
