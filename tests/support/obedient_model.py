"""Objects that do as a message tells them, so that many tests can share one scripted server."""

import json

from prompt_objects.testing import calls, says


def orders(*steps, then="Done."):
    """A message. Each step is a capability's name and its arguments, called one after another."""
    return f"Orders: {json.dumps({'steps': steps, 'then': then})}"


def obey(seen):
    """For `model.respond`. A message with no orders is echoed, as the model saw it."""
    text = next(each.text for each in reversed(seen.messages) if each.role == "user")
    if "Orders: " not in text:
        return says(f"Heard: {text[:500]}")
    plan = json.loads(text.partition("Orders: ")[2])
    done = sum(each.role == "tool" for each in seen.since("user"))
    if done == len(plan["steps"]):
        return says(plan["then"])
    name, arguments = plan["steps"][done]
    return calls(name, json.dumps(arguments))


def render(title, html, **options):
    return ("render_artifact", {"title": title, "html": html, **options})
