import io
import sys

import pytest
from support.cli import Done

from prompt_objects.interfaces import cli
from prompt_objects.interfaces.terminal import output


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """The command line in this process, which spares the second that each start would cost."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, expect=0):
        monkeypatch.setattr(sys, "argv", ["prompt_objects", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.StringIO())
        monkeypatch.setattr(output, "_reserved", sys.stdout)
        capsys.readouterr()
        done = Done(cli._run(), *capsys.readouterr())
        assert done.code == expect, done
        return done

    return run
