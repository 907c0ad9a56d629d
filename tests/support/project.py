"""An environment on disk for a test to fill."""

import json
from textwrap import dedent

from prompt_objects import Environment

EVERY_PROVIDER = [
    "openai:gpt-5.2",
    "anthropic:claude-haiku-4-5",
    "gemini:gemini-3-flash-preview",
    "ollama:scripted",
    "openrouter:any/model",
    "compatible:scripted",
]


class InspectedEnvironment(Environment):
    """The public class, with the inner parts that tests check beside it."""

    app = property(lambda self: self._app)
    host = property(lambda self: self._app._host)
    journal = property(lambda self: self.host.journal)
    location = property(lambda self: self._app.location)
    registry = property(lambda self: self._app.registry)
    timers = property(lambda self: self._app.timers)


class Project:
    def __init__(self, folder):
        self.root = folder / "project"
        self.workdir = folder / "work"
        (self.root / "objects").mkdir(parents=True)
        self.workdir.mkdir()
        self.manifest()

    def __fspath__(self):
        return str(self.root)

    def write(self, path, text):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(dedent(text))
        return file

    def manifest(self, **settings):
        self.write("manifest.yml", json.dumps({"name": "project", **settings}))

    def object(self, name, *capabilities, body=None, **frontmatter):
        """Its prompt is "You are NAME.", for `model.script(when=...)`."""
        keys = {"name": name, "capabilities": capabilities, **frontmatter}
        lines = "".join(f"{key}: {json.dumps(value)}\n" for key, value in keys.items())
        return self.write(f"objects/{name}.md", f"---\n{lines}---\n{body or f'You are {name}.'}\n")

    def primitives(self, source):
        header = "from prompt_objects import Context, primitive\n"
        self.write("primitives/tools.py", header + dedent(source))

    def open(self, **options):
        return InspectedEnvironment(self.root, **options)
