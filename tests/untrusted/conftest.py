import pytest
from support.world import open_world


@pytest.fixture
async def world(project, model, monkeypatch):
    async with open_world(project, model, monkeypatch) as opened:
        yield opened
