"""What the names in a source stand for, as far as can be told without running it."""

import ast
import builtins
from collections import Counter
from collections.abc import Iterator

from prompt_objects.capabilities.sandbox.library import HOSTED
from prompt_objects.environment.files import FileError
from prompt_objects.environment.formats.learned import undefined_names

_BUILTINS = frozenset(vars(builtins)) - {"eval", "exec"}
_HOSTED = {module.partition(".")[0] for module in HOSTED}


def reaches_outside(source: str) -> bool:
    """Whether the source names anything that could be a capability."""
    try:
        return bool(undefined_names(source) - _BUILTINS)
    except FileError:  # the interpreter will report it
        return True


class Names:
    """Scopes are not told apart: a name that is bound anywhere counts as the author's."""

    def __init__(self, tree: ast.Module) -> None:
        self.nodes = list(ast.walk(tree))
        imports = {pair for node in self.nodes for pair in _imports(node)}
        self.imported = dict(imports)
        self.bound = Counter(name for node in self.nodes for name in bindings(node))
        # A name that is imported as two things could be either.
        self.bound.update(name for name, path in imports if self.imported[name] != path)
        self.classes = [node for node in self.nodes if isinstance(node, ast.ClassDef)]
        self.methods = {name for c in self.classes for each in c.body for name in bindings(each)}
        stored = [
            n for n in self.nodes if isinstance(n, ast.Attribute) and type(n.ctx) is ast.Store
        ]
        self.attributes = self.methods | {node.attr for node in stored}
        """Those that the author defines, any of which could hold a function."""
        self.used = {node.id for node in self.nodes if isinstance(node, ast.Name)}
        self.capabilities = self.used - self.bound.keys() - self.imported.keys() - _BUILTINS
        self.packages = {path.partition(".")[0] for _, path in imports}
        self.may_pause = bool(self.capabilities or self.packages & _HOSTED)
        self.functions = {n.name: n for n in self.nodes if isinstance(n, ast.FunctionDef)}

    def may_wait(self, node: ast.AST, seen: set[str]) -> bool:
        """Whether running this could call a capability or the host. `seen` functions do not."""
        calls = [each for each in ast.walk(node) if isinstance(each, ast.Call)]
        mapped = [c.args[0] for c in calls if c.args and self.builtin(c.func) in ("filter", "map")]
        return any(self._waits(each, seen) for each in [*(c.func for c in calls), *mapped])

    def _waits(self, function: ast.expr, seen: set[str]) -> bool:
        if dotted := self.dotted(function):
            return dotted.partition(".")[0] in _HOSTED
        match function:
            case ast.Name(name) if name in self.functions and self.bound[name] == 1:
                is_new = name not in seen
                seen.add(name)
                return is_new and self.may_wait(self.functions[name], seen)
            case ast.Attribute(_, name):
                return name in self.attributes or name == "geturl"
        return not self.builtin(function) and not isinstance(function, ast.Lambda | ast.Constant)

    def builtin(self, node: ast.AST) -> str | None:
        is_builtin = isinstance(node, ast.Name) and node.id in _BUILTINS
        name = node.id if isinstance(node, ast.Name) and is_builtin else None
        return None if name in self.bound or name in self.imported else name

    def dotted(self, node: ast.AST) -> str | None:
        """The full name of something that was imported, such as `os.path.join`."""
        parts: list[str] = []
        while isinstance(node, ast.Attribute):
            parts.insert(0, node.attr)
            node = node.value
        if isinstance(node, ast.Name) and node.id in self.imported and node.id not in self.bound:
            return ".".join([self.imported[node.id], *parts])
        return None


def _imports(node: ast.AST) -> Iterator[tuple[str, str]]:
    if isinstance(node, ast.ImportFrom):
        yield from ((each.asname or each.name, f"{node.module}.{each.name}") for each in node.names)
    elif isinstance(node, ast.Import):
        for each in node.names:
            package = each.name.partition(".")[0]
            yield (each.asname, each.name) if each.asname else (package, package)


def bindings(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Name(name, ast.Store()) | ast.arg(name):
            yield name
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            yield name
        case ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)):
            yield name
        case ast.MatchStar(str(name)) | ast.MatchMapping(rest=str(name)):
            yield name
