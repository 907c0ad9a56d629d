import io

import pytest

from prompt_objects.interfaces.terminal.prose import console_on, prose


@pytest.mark.parametrize("opening", ["> ", "- ", "1. "])
@pytest.mark.parametrize("depth", [1, 7, 15, 19, 500])
def test_text_shows_however_deeply_it_is_nested(opening, depth):
    console_on(screen := io.StringIO()).print(prose(f"{opening * depth}kernel"))
    assert "kernel" in screen.getvalue()
