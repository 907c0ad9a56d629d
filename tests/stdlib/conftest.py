import pytest
from support.calling import using


@pytest.fixture
async def user(project, model):
    project.manifest(allow=["run_command", "spawn_process"], allow_hosts=["127.0.0.1"])
    async with using(project, model) as user:
        yield user


@pytest.fixture
def put(project):
    """Write a file in the working directory."""

    def put(path, content=""):
        file = project.workdir / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    return put
