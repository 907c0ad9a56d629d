import pytest

from prompt_objects.runtime.loop import alarms


@pytest.fixture(autouse=True)
def quick_alarms(monkeypatch):
    """These tests move the clock, which a sleeping alarm notices only when it next looks."""
    monkeypatch.setattr(alarms, "_LONGEST_SLEEP", 0.03)
