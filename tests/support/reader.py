"""Following a page of the docs in a shell."""

import os
import re
import subprocess
import sys
from pathlib import Path

from support.pages import blocks

# scripts/rehearse names those of the wheel.
PROGRAMS = os.environ.get("DOCS_PROGRAMS") or Path(sys.executable).parent
ID = r"\b[0-9a-f]{8}\b"


class Reader:
    """Saves each file, types each `$` command, and expects what the page shows below it."""

    def __init__(self, folder):
        self.folder, self._ids = folder, {}

    def follow(self, page, section=None, **flags):
        """`flags` are added to the subcommands that they name, to point those at imitations."""
        chosen = [each for each in blocks(page) if section in (None, each.section)]
        assert chosen, f"{page} has no examples under {section!r}"
        for block in chosen:
            if block.file:
                (self.folder / block.file).parent.mkdir(parents=True, exist_ok=True)
                (self.folder / block.file).write_text(block.text)
            elif block.language == "console":
                for step in re.split(r"^\$ ", block.text, flags=re.M)[1:]:
                    command, _, shown = step.partition("\n")
                    for name, added in flags.items():
                        command = re.sub(rf"^prompt_objects {name}\b", rf"\g<0> {added}", command)
                    self._compare(shown, self._type(command))

    def _type(self, command):
        if command.startswith("cd "):
            self.folder /= command.removeprefix("cd ")
            return ""
        done = subprocess.run(
            re.sub(ID, lambda shown: self._ids[shown[0]], command),
            shell=True,
            cwd=self.folder,
            env=os.environ | {"PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        assert done.returncode == (3 if "needs approval" in done.stdout else 0), done
        return done.stdout

    def _compare(self, shown, printed):
        pattern = re.sub(ID, "([0-9a-f]{8})", re.escape(shown))
        pattern = pattern.replace("…\\\n", r"(?:.*\n)*?").replace("…", ".*")
        found = re.fullmatch(pattern, printed)
        assert found, f"The page shows:\n{shown}\nThe command printed:\n{printed}"
        self._ids |= zip(re.findall(ID, shown), found.groups(), strict=True)
