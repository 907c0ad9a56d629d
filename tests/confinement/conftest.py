import pytest
from support.calling import using
from support.sandboxing import require_sandbox


@pytest.fixture(autouse=True)
def person(tmp_path, monkeypatch):
    """The person's home folder, with a git identity."""
    require_sandbox()
    (folder := tmp_path / "person").mkdir()
    (folder / ".gitconfig").write_text('[user]\nname="Ada \\"L\\" King"\nemail=ada@example.com\n')
    monkeypatch.setenv("HOME", str(folder))
    for name in ("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"):
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture
async def user(project, model):
    project.manifest(commands="sandbox")
    async with using(project, model) as user:
        yield user
