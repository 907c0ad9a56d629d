"""Methods of built-in types as values, and those that the interpreter lacks or gets wrong."""

from collections import Counter, deque, namedtuple
from collections.abc import Callable, Iterable
from datetime import date, datetime, timedelta
from typing import Any

from prompt_objects.capabilities.sandbox.inside._lazy import LazyIterator, drained
from prompt_objects.capabilities.sandbox.inside._sets import ordered
from prompt_objects.capabilities.sandbox.library import CLASS_METHODS, METHODS

_ABSENT: list[None] = []
_binders: dict[str, Any] = {}
IsoCalendarDate = namedtuple("IsoCalendarDate", "year week weekday")


def getattr_(owner: Any, name: str, *default: Any) -> Any:
    value = getattr(owner, name, _ABSENT)
    if value is not _ABSENT and name not in _REPLACED:
        return value
    is_type = isinstance(owner, type)
    if name not in METHODS.get((owner if is_type else type(owner)).__name__, ()):
        return getattr(owner, name, *default)
    if is_type and name not in CLASS_METHODS:
        return lambda self, *args, **kwargs: getattr_(self, name)(*args, **kwargs)
    if name in _REPLACED:
        return lambda *args, **kwargs: _REPLACED[name](owner, *args, **kwargs)
    if name not in _binders:
        _binders[name] = eval(f"lambda owner: lambda *a, **k: owner.{name}(*a, **k)")
    return _binders[name](owner)


def hasattr_(owner: object, name: str) -> bool:
    return getattr_(owner, name, _ABSENT) is not _ABSENT


def callable_(value: object) -> bool:
    kind = type(value).__name__
    return "function" in kind or kind in ("type", "partial") or hasattr_(value, "__call__")


def delete(owner: Any, key: Any) -> None:
    if isinstance(owner, Counter):
        owner.pop(key, None)
    elif isinstance(owner, list) and isinstance(key, slice):
        gone = set(range(len(owner))[key])
        owner[:] = [item for index, item in enumerate(owner) if index not in gone]
    elif isinstance(owner, (dict, list)):
        owner.pop(key)
    elif isinstance(owner, deque):
        items = list(owner)
        items.pop(key)
        owner.clear()
        owner.extend(items)
    elif hasattr(owner, "__delitem__"):
        owner.__delitem__(key)
    else:
        raise TypeError(f"'{type(owner).__name__}' object doesn't support item deletion")


def grow(owner: Any, name: str, items: Iterable[Any]) -> Any:
    """`extend` or `update`, one item at a time, as the iterator may look at what it fills."""
    if type(items) is LazyIterator and isinstance(owner, (list, deque, dict, set)):
        for item in items:
            grow(owner, name, [item])
        return None
    return owner.extend(ordered(items)) if name == "extend" else owner.update(items)


def _maketrans(_: object, old: Any, new: str | None = None, removed: str = "") -> dict[int, Any]:
    pairs = old.items() if new is None else zip(old, [ord(each) for each in new], strict=True)
    table = {ord(key) if isinstance(key, str) else key: value for key, value in pairs}
    return table | {ord(each): None for each in removed}


def _translate(text: str, table: dict[int, Any]) -> str:
    values = [table.get(ord(each), each) for each in text]
    return "".join([chr(each) if isinstance(each, int) else each or "" for each in values])


def _strptime(_: object, text: str, form: str) -> datetime:
    """The interpreter's own takes leading spaces, and a year of any length."""
    moment = datetime.strptime(text, form)
    is_short = "%Y" in form and f"{moment.year:04}" not in text
    if is_short or (text[:1].isspace() and not form[:1].isspace() and form[:2] != "%d"):
        raise ValueError(f"time data {text!r} does not match format {form!r}")
    return moment


def duration(
    days: float = 0,
    seconds: float = 0,
    microseconds: float = 0,
    milliseconds: float = 0,
    minutes: float = 0,
    hours: float = 0,
    weeks: float = 0,
) -> timedelta:
    """`timedelta`, whose arguments the interpreter wants whole."""
    seconds += ((weeks * 7 + days) * 24 + hours) * 3600 + minutes * 60
    rest = round(seconds % 1 * 1_000_000 + milliseconds * 1000 + microseconds)
    return timedelta(seconds=int(seconds // 1), microseconds=rest)


def _folded(combine: Callable[[Any, Any], Any], *, in_place: bool = False) -> Callable[..., Any]:
    """A method of sets that takes any number of others."""

    def method(items: Any, *others: Iterable[Any]) -> Any:
        result = items.copy()
        for other in others:
            result = combine(result, set(drained(other)))
        if not in_place:
            return result
        items.clear()
        return items.update(result)

    return method


_REPLACED: dict[str, Callable[..., Any]] = {
    "__add__": lambda a, b: a + b,
    "__contains__": lambda items, item: item in items,
    "__getitem__": lambda items, key: items[key],
    "__iter__": iter,
    "__len__": len,
    "__next__": next,
    "difference": _folded(lambda a, b: a - b),
    "difference_update": _folded(lambda a, b: a - b, in_place=True),
    "intersection": _folded(lambda a, b: a & b),
    "intersection_update": _folded(lambda a, b: a & b, in_place=True),
    "isocalendar": lambda day: IsoCalendarDate(*map(int, day.strftime("%G %V %u").split())),
    "maketrans": _maketrans,
    "strptime": _strptime,
    "today": lambda kind: date.today() if kind is date else datetime.now(),
    "translate": _translate,
    "union": _folded(lambda a, b: a | b),
    "utcnow": lambda _: datetime.now(),
}
