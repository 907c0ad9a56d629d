"""Whether an expression could be a set, or one of our lazy iterators. If in doubt, it could."""

import ast
from collections import Counter

from prompt_objects.capabilities.sandbox.names import Names

LAZY_BUILTINS = {"enumerate", "filter", "map", "reversed", "zip"}
READERS = {"bytes", "dict", "frozenset", "list", "max", "min", "set", "sorted", "sum", "tuple"}
"""These read the whole of an argument at once, so a list does as well as a generator."""
STOPPING = {f"itertools.{name}" for name in ("chain", "chain.from_iterable", "islice", "takewhile")}
"""The functions of itertools that we replace, and that give our iterators."""
_LIBRARY_READERS = (
    *("collections.Counter", "collections.defaultdict", "collections.deque", "functools.reduce"),
    *("heapq.n", "math.dist", "math.fsum", "math.prod", "random.", "statistics."),
    *("itertools.combinations", "itertools.permutations", "itertools.product"),
)
_PLAIN = (
    *(ast.Constant, ast.JoinedStr, ast.List, ast.ListComp, ast.Tuple, ast.Dict, ast.DictComp),
    *(ast.Lambda, ast.Starred, ast.Compare),
)


class Kinds:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._plain_names: set[str] = set()
        self._has_sets = bool(names.used & {"set", "frozenset"}) or any(
            isinstance(node, ast.Set | ast.SetComp) for node in names.nodes
        )
        read = {each for node in names.nodes for each in self._read_in_place(node)}
        values = [node for node in names.nodes if isinstance(node, ast.expr)]
        kept = [node for node in values if self.makes_lazy(node) and node not in read]
        self.has_lazy = bool(kept)
        """Whether any variable could hold one."""
        self.waiting = [node for node in kept if names.may_pause and self._may_wait(node)]
        """Those that could call a capability as they are read, which native code cannot do."""
        assigned = [
            (target.id, node.value)
            for node in names.nodes
            if isinstance(node, ast.Assign) and isinstance(target := node.targets[0], ast.Name)
        ]
        self._lazy_names = {name for name, value in assigned if self.makes_lazy(value)}
        plain = Counter(name for name, value in assigned if self._is_plain(value))
        self._plain_names = {name for name, times in plain.items() if times == names.bound[name]}

    def may_be_set(self, node: ast.expr) -> bool:
        return self._has_sets and not self._is_plain(node) and not self.makes_lazy(node)

    def may_be_lazy(self, node: ast.expr) -> bool:
        return self.makes_lazy(node) or (self.has_lazy and not self._is_plain(node))

    def is_lazy(self, node: ast.expr) -> bool:
        """It makes one, or is a variable that is somewhere given one."""
        return self.makes_lazy(node) or (isinstance(node, ast.Name) and node.id in self._lazy_names)

    def makes_lazy(self, node: ast.AST) -> bool:
        match node:
            case ast.Call(ast.Name(name)) if name in LAZY_BUILTINS:
                return True
            case ast.Call(ast.Attribute(attr="finditer") | ast.Name("finditer")):
                return True
            case ast.Call(function):
                return self._names.dotted(function) in STOPPING
        return isinstance(node, ast.GeneratorExp)

    def is_read_early(self, call: ast.Call, argument: ast.expr) -> bool:
        """Native code would step through it, and could not wait."""
        function = self._names.dotted(call.func) or ""
        is_native = function.startswith(("itertools.", "csv.")) and function not in STOPPING
        return is_native and bool(self.waiting) and self.may_be_lazy(argument)

    def _may_wait(self, node: ast.expr) -> bool:
        """Its sources are evaluated at once, as in `(x for x in read_file(p).split())`."""
        later: list[ast.AST] = []
        match node:
            case ast.GeneratorExp(value, [first, *others]):
                sources, later = [first.iter], [value, *first.ifs, *others]
            case ast.Call(function, sources):
                if sources and ast.unparse(function).endswith(("filter", "map", "takewhile")):
                    later = [ast.Call(sources[0], [], [])]
        return any(self._names.may_wait(each, set()) for each in later) or any(
            self.makes_lazy(each) and self._may_wait(each) for each in sources
        )

    def reader(self, function: ast.expr) -> str | None:
        """`max` or the like, also if some function has a parameter of that name."""
        name = function.id if isinstance(function, ast.Name) else None
        return name if name in READERS and name not in self._names.functions else None

    def is_library_reader(self, function: ast.expr) -> bool:
        return (self._names.dotted(function) or "").startswith(_LIBRARY_READERS)

    def _is_plain(self, node: ast.expr) -> bool:
        match node:
            case ast.Name(name):
                return name in self._plain_names
            case ast.Call(ast.Attribute(attr="split" | "splitlines" | "StringIO" as method)):
                return method not in self._names.attributes
            case ast.Call(function):
                return self._names.builtin(function) in ("len", "list", "range", "sorted", "tuple")
            case ast.Subscript(slice=ast.Slice()):
                return True
        return isinstance(node, _PLAIN)

    def _read_in_place(self, node: ast.AST) -> list[ast.expr]:
        match node:
            case ast.For(iter=items) | ast.comprehension(iter=items) | ast.Starred(items):
                return [items]
            case ast.Call(ast.Attribute(attr="join" | "extend" | "update" as method), arguments):
                return [] if method in self._names.attributes else arguments
            case ast.Call(function, [items, *_]):
                takers = {*LAZY_BUILTINS, "all", "any", "next"}
                is_reader = self._names.builtin(function) in takers or self.reader(function)
                return [items] if is_reader or self.is_library_reader(function) else []
        return []
