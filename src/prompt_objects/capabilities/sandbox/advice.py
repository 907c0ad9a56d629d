"""What to write in place of each thing that the sandbox lacks."""

import re

from prompt_objects.capabilities.sandbox.library import METHODS

OTHERWISE = "Write this without it."
ITERATORS = "This is an iterator. Make a list of it first, with list()."
WAITING = (
    "This may call a capability, html, textwrap, urllib or xml as it is read, and csv and "
    "itertools cannot wait for that. Use a list comprehension."
)
CLOSURES = "These items might not share the loop's variable. Use a list comprehension."
KEY_ERRORS = "A KeyError holds its key as text here. Use str(error), or test `key in mapping`."
_ZONES = (
    'Use `from timezones import in_zone`: `in_zone(moment, "Europe/Paris")` gives that instant '
    "there, and reads a naive datetime as a time there. Call it again after adding time."
)
_FOR_IMPORTS = {
    "zoneinfo pytz": _ZONES,
    "dateutil": "Use datetime.strptime or datetime.fromisoformat.",
    "numpy scipy": "Use lists of lists, math and statistics.",
    "pandas": "Use csv.DictReader and lists of dicts.",
    "bs4 html.parser lxml": "Use re and html.unescape, or xml.etree.ElementTree for XML.",
    "xml": "Use xml.etree.ElementTree.fromstring to read XML, and f-strings to write it.",
    "requests httpx urllib http socket": "Call a capability such as http_get.",
    "subprocess shutil glob tempfile": "Call a capability such as run_command or list_files.",
    "asyncio threading concurrent": "Make the calls one after another.",
    "fractions": "Use decimal.Decimal, or pairs of integers with math.gcd.",
    "enum": "Use constants or a dict.",
    "uuid secrets": 'For an id, use f"{random.getrandbits(128):032x}".',
    "abc": "Use a plain class.",
    "collections.abc": "Import the name from typing.",
    "contextlib": "Use try and finally.",
    "logging pprint warnings": "Use print.",
    "difflib": "Compare the lines or the sets of words in a loop.",
    "collections.OrderedDict": "Use a dict, which keeps its order.",
    "collections.ChainMap": "Use {**a, **b}.",
    "functools.cmp_to_key functools.total_ordering": "Sort with a key that returns a tuple.",
    "typing.NamedTuple": "Use collections.namedtuple or a dataclass.",
    "typing.TypedDict": "Use dict.",
    "dataclasses": "Build the dict or the new instance from the fields yourself.",
    "heapq.merge": "Use sorted(a + b).",
    "string.Template": "Use str.format.",
    "csv.Sniffer": 'Take the delimiter as max(",;\\t|", key=first_line.count).',
    "graphlib": "In a loop, take the nodes whose dependencies are all done.",
    "shlex ast": "Use re.findall for the tokens, or json.loads for a literal.",
    "ipaddress struct": "Compute with integers, shifts and masks.",
    "pathlib": "Use pathlib.Path or os.path.",
}
_FOR_NAMES = {
    "super": "Name the class, as Base.method(self).",
    "classmethod staticmethod": "Use a function outside the class.",
    "property": "Use a plain method.",
    "bytearray memoryview": "Use a list of integers, and bytes(that).",
    "ascii": 'Use f"{value!a}".',
    "globals vars dir delattr": "Keep the values in a dict.",
    "input": "Take the value as a parameter.",
    "compile": "Write the code as a function.",
}
_FOR_ATTRIBUTES = {
    "lastgroup lastindex": "Use next(k for k, v in match.groupdict().items() if v is not None).",
    "to_bytes from_bytes": 'Use bytes.fromhex(f"{n:04x}") and int(data.hex(), 16).',
    "timetuple utctimetuple fromisocalendar": "Use strftime and strptime.",
    "utcfromtimestamp": "Use datetime.fromtimestamp(seconds, timezone.utc).",
    "format_map": "Use text.format(**values).",
    "symmetric_difference_update": "Use a ^= b.",
    "relative_to is_relative_to": "Use str.removeprefix and str.startswith.",
    "move_to_end": "Use d[key] = d.pop(key).",
    "__dict__": "Keep the values in a dict.",
}
_PLAIN = "Write a plain method, and call it."
_FOR_SPECIAL_METHODS = {
    "__lt__ __le__ __gt__ __ge__": "Compare tuples of the fields, and sort with a key.",
    "__len__ __bool__": "Write a plain method, such as size(), and call it.",
    "__ne__": "Define only __eq__.",
    "__format__": "Define __str__, or a plain method.",
    "__getattr__ __getattribute__ __setattr__ __delattr__ __get__ __set__ __del__": _PLAIN,
    "__iadd__ __isub__ __imul__ __itruediv__ __ior__ __iand__ __reversed__": _PLAIN,
}


def _by_name(table: dict[str, str]) -> dict[str, str]:
    return {name: advice for names, advice in table.items() for name in names.split()}


BUILTINS = _by_name(_FOR_NAMES)
ATTRIBUTES = _by_name(_FOR_ATTRIBUTES)
SPECIAL_METHODS = _by_name(_FOR_SPECIAL_METHODS)
"""The interpreter accepts these in a class, and never calls them."""
_IMPORTS = _by_name(_FOR_IMPORTS)
_ERRORS = {
    "cannot suspend in this synchronous": (
        "Capabilities, and html, textwrap, urllib and xml, cannot be called from a key function, "
        "reduce or a special method. Compute the values first, in a loop or a comprehension."
    ),
    "yield expressions": "Append to a list and return the list, or return a generator expression.",
    "'del' statement": "Only `del x[key]` works. Assign None to a name or an attribute.",
    "method decorators": "Use a plain method, or a function outside the class.",
    "subclassing": "Raise a built-in exception such as ValueError; keep a list or dict in a field.",
    "class bodies containing": "Move it out of the class.",
    "the order option": "Sort with a key that returns a tuple.",
    "zero or one string argument": "Give the exception one string.",
    "'Element' has no len": "Use len(list(element)).",
    "'datetime.timedelta' and 'float'": "Use timedelta(seconds=span.total_seconds() * factor).",
    "pow() 2nd argument": "For an inverse modulo a prime p, use pow(a, p - 2, p).",
    "'LazyIterator'": ITERATORS,
    "JSONDecodeError' object has no": "Use str(error), which has the line and column.",
    "Path' object has no attribute 'parents'": "Follow .parent in a loop.",
    "no such group": "If the group exists, give start, end and span its number, not its name.",
    "backtracking count": "Simplify the pattern, or search one line at a time.",
    **dict.fromkeys(
        ("findall() takes", "finditer() takes", "fullmatch() takes"),
        "A compiled pattern takes no position here. Slice the text.",
    ),
    "groups() takes no arguments": "Use [text or default for text in match.groups()].",
    "unknown encoding": "Use utf-8 or ascii. For Latin-1, use bytes(map(ord, text)) and chr.",
    "_SpecialForm' object is not callable": "Leave out TypeVar and NewType, and annotate with Any.",
    "first argument must be string or compiled": "Patterns are text here. Decode bytes first.",
    "RecursionError": (
        "Calls may nest 1,000 deep, and about 16 through key functions. Use a loop with a stack."
    ),
}
_NO_ATTRIBUTE = re.compile(r"AttributeError: .*?'(?:\w+\.)?(\w+)'.* has no attribute '(\w+)'")


def advice_on_import(dotted: str) -> str:
    while dotted and dotted not in _IMPORTS:
        dotted = dotted.rpartition(".")[0]
    return _IMPORTS.get(dotted, OTHERWISE)


def advice_on_error(cause: str) -> str:
    """Empty unless the error could be the sandbox's, and not the author's."""
    if (found := _NO_ATTRIBUTE.match(cause)) and found[2] in METHODS.get(found[1], ()):
        return f"The sandbox lacks this method. {ATTRIBUTES.get(found[2], OTHERWISE)}"
    return next((advice for words, advice in _ERRORS.items() if words in cause), "")
