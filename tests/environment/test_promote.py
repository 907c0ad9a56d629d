import pytest
from support.folders import files_below, load

from prompt_objects.core.errors import InvalidInput, NotFound
from prompt_objects.environment.home import Home
from prompt_objects.environment.location import locate
from prompt_objects.environment.versioning.history import GitHistory
from prompt_objects.environment.versioning.promote import promote


@pytest.mark.parametrize(
    "source",
    [
        'def double(n: int):\n    """Twice "n"."""\n    return n * 2\n',
        "def double(n: int): return n * 2\nDESCRIPTION = 'Twice \"n\".'\n",
        '"""Module."""\nfrom __future__ import annotations\nimport math\n'
        'def double(n: Optional[int]):\n\t"""Old."""\n\treturn math.floor(twice(n))\n'
        "def twice(n):\n\treturn sum(each for each in (n, n))\n\nDESCRIPTION = 'Twice \"n\".'\n",
    ],
)
def test_a_promoted_primitive_works_and_can_be_reverted(project, source):
    project.write("primitives/learned/double.py", source)
    before, location = files_below(project.root), locate(project.root, Home())
    commit = promote(location, "double")

    definitions = load(project)
    double = definitions.primitives["double"]
    assert (double(**double.bind({"n": 4})), double.tool.description) == (8, 'Twice "n".')
    assert (definitions.learned, definitions.problems) == ({}, ())
    GitHistory(location).revert(commit)
    assert files_below(project.root) == before


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def size(path: str):\n    return len(read_file(path))\n", "uses read_file"),
        ("import no_such_package\ndef size(): ...\n", "would not load"),
        ("def size():\n    print(3)\n", "prints its result"),
    ],
)
def test_one_that_would_stop_working_stays_as_it_is(project, source, cause):
    project.write("primitives/learned/size.py", source)
    before, location = files_below(project.root), locate(project.root, Home())
    with pytest.raises(InvalidInput, match=cause):
        promote(location, "size")
    with pytest.raises(NotFound, match="Did you mean 'size'"):
        promote(location, "sise")
    assert files_below(project.root) == before
