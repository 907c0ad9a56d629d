"""Methods of built-in types as values, and those that the interpreter lacks or gets wrong."""

from collections import Counter, deque, namedtuple
from datetime import date, datetime, timedelta

from _attributes import CLASS_METHODS, METHODS
from _lazy import LazyIterator, drained
from _sets import ordered

native_getattr, native_hasattr = getattr, hasattr
_ABSENT = []
_binders = {}
_Week = namedtuple("IsoCalendarDate", "year week weekday")


def getattr(owner, name, *default):
    value = native_getattr(owner, name, _ABSENT)
    if value is not _ABSENT and name not in _REPLACED:
        return value
    is_type = isinstance(owner, type)
    if name not in METHODS.get((owner if is_type else type(owner)).__name__, ()):
        return native_getattr(owner, name, *default)
    if is_type and name not in CLASS_METHODS:
        return lambda self, *args, **kwargs: getattr(self, name)(*args, **kwargs)
    if name in _REPLACED:
        return lambda *args, **kwargs: _REPLACED[name](owner, *args, **kwargs)
    if name not in _binders:
        _binders[name] = eval(f"lambda owner: lambda *a, **k: owner.{name}(*a, **k)")
    return _binders[name](owner)


def hasattr(owner, name):
    return getattr(owner, name, _ABSENT) is not _ABSENT


def callable(value):
    kind = type(value).__name__
    return "function" in kind or kind in ("type", "partial") or native_hasattr(value, "__call__")


def delete(owner, key):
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
    elif native_hasattr(owner, "__delitem__"):
        owner.__delitem__(key)
    else:
        raise TypeError(f"'{type(owner).__name__}' object doesn't support item deletion")


def grow(owner, name, items):
    """`extend` or `update`, one item at a time, as the iterator may look at what it fills."""
    if type(items) is LazyIterator and isinstance(owner, (list, deque, dict, set)):
        for item in items:
            grow(owner, name, [item])
        return None
    return owner.extend(ordered(items)) if name == "extend" else owner.update(items)


def _maketrans(_, old, new=None, removed=""):
    pairs = old.items() if new is None else zip(old, [ord(each) for each in new], strict=True)
    table = {ord(key) if isinstance(key, str) else key: value for key, value in pairs}
    return table | {ord(each): None for each in removed}


def _translate(text, table):
    values = [table.get(ord(each), each) for each in text]
    return "".join([chr(each) if isinstance(each, int) else each or "" for each in values])


def _strptime(_, text, form):
    """The interpreter's own takes leading spaces, and a year of any length."""
    moment = datetime.strptime(text, form)
    is_short = "%Y" in form and f"{moment.year:04}" not in text
    if is_short or (text[:1].isspace() and not form[:1].isspace() and form[:2] != "%d"):
        raise ValueError(f"time data {text!r} does not match format {form!r}")
    return moment


def duration(days=0, seconds=0, microseconds=0, milliseconds=0, minutes=0, hours=0, weeks=0):
    """`timedelta`, whose arguments the interpreter wants whole."""
    seconds += ((weeks * 7 + days) * 24 + hours) * 3600 + minutes * 60
    rest = round(seconds % 1 * 1_000_000 + milliseconds * 1000 + microseconds)
    return timedelta(seconds=int(seconds // 1), microseconds=rest)


def _folded(combine, *, in_place=False):
    """A method of sets that takes any number of others."""

    def method(items, *others):
        result = items.copy()
        for other in others:
            result = combine(result, set(drained(other)))
        if not in_place:
            return result
        items.clear()
        return items.update(result)

    return method


_REPLACED = {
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
    "isocalendar": lambda day: _Week(*map(int, day.strftime("%G %V %u").split())),
    "maketrans": _maketrans,
    "strptime": _strptime,
    "today": lambda kind: date.today() if kind is date else datetime.now(),
    "translate": _translate,
    "union": _folded(lambda a, b: a | b),
    "utcnow": lambda _: datetime.now(),
}
