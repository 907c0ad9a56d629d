"""Scripted replies that work through a plan."""

from prompt_objects.testing import calls

STEPS = ("Read <b>[red]it", "Fix it", "Test it")


def at_step(index):
    statuses = ["done"] * index + ["in_progress"] + ["pending"] * len(STEPS)
    steps = [{"text": text, "status": each} for text, each in zip(STEPS, statuses, strict=False)]
    return calls("update_plan", steps=steps)
