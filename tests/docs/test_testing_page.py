"""The example in docs/reference/testing.md passes under a pytest that has none of our settings."""

import subprocess
import sys

import pytest
from support.cli import prompt_objects
from support.pages import blocks


@pytest.mark.process
def test_the_example(tmp_path, home):
    prompt_objects("env", "create", "my-project", "--template", "demo")
    [example] = (
        each.text for each in blocks("docs/reference/testing.md") if each.language == "python"
    )
    (tmp_path / "test_example.py").write_text(example)
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "test_example.py"],
        cwd=tmp_path,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stdout
