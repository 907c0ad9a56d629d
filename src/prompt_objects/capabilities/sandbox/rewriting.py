"""Rewrites a syntax tree so that the interpreter gives CPython's result.

The functions that the new code calls are in `inside/`. They cost time, so a value is passed
through one only if it could be of the kind that the function is there for.
"""

import ast
from functools import partial

from prompt_objects.capabilities.sandbox.generators import (
    HELPER,
    can_be_deferred,
    deferred,
    helper,
    name,
    searched,
)
from prompt_objects.capabilities.sandbox.kinds import LAZY_BUILTINS, READERS, Kinds
from prompt_objects.capabilities.sandbox.library import MENDED, METHODS
from prompt_objects.capabilities.sandbox.names import Names

_QUICK_AT_ONCE = LAZY_BUILTINS - {"filter"}
_BUILTINS = {
    "_lazy": {*LAZY_BUILTINS, "all", "any"},
    "_methods": {"callable", "getattr", "hasattr"},
}
_HELPER_MODULES = {
    **dict.fromkeys(("delete", "duration", "getattr_", "grow"), "_methods"),
    **dict.fromkeys(("SETS", "is_a", "ordered", "pop"), "_sets"),
    "tested": "xml.etree.ElementTree",
}
_METHOD_NAMES = {name for names in METHODS.values() for name in names}
_REPLACED_METHODS = {
    *("difference_update", "intersection_update", "isocalendar", "maketrans", "strptime"),
    *("today", "translate", "utcnow", *(name for name in _METHOD_NAMES if name.startswith("_"))),
}
# The interpreter's own take exactly one other set.
_ALGEBRA = {"difference", "intersection", "union"}
_READING_METHODS = {
    *("difference", "extend", "extendleft", "fromkeys", "intersection", "isdisjoint", "issubset"),
    *("issuperset", "join", "subtract", "symmetric_difference", "union", "update", "writerow"),
    "writerows",
}
_SHOWING_ORDER = {"iter", "list", "print", "repr", "str", "tuple"}
_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


def rewrite(tree: ast.Module, call: str) -> ast.Module:
    """Changes the tree. It then ends with the expression `call`, if one is given."""
    rewriter = _Rewriter(Names(tree))
    if "xml" in rewriter.names.packages:
        _guard_truth(rewriter.names)
    rewriter.visit(tree)
    if call:
        result = ast.parse(call, mode="eval").body
        for node in ast.walk(result):
            vars(node).pop("lineno", None)
        tree.body.append(ast.Expr(helper("settled", result) if rewriter.kinds.has_lazy else result))
    used = sorted({node.id for node in ast.walk(tree) if isinstance(node, ast.Name)})
    imports = [(m, f"{w}_", w) for m, words in _BUILTINS.items() for w in used if w in words]
    for alias in used:
        word = alias.removeprefix(HELPER)
        if word not in (alias, "found", "item", "source") and alias not in rewriter.names.used:
            imports.append((_HELPER_MODULES.get(word, "_lazy"), word, alias))
    futures = [n for n in tree.body if isinstance(n, ast.ImportFrom) and n.module == "__future__"]
    start = tree.body.index(futures[-1]) + 1 if futures else 0
    tree.body[start:start] = [
        ast.ImportFrom(m, [ast.alias(n, alias)], 0) for m, n, alias in imports
    ]
    return tree


def _guard_truth(names: Names) -> None:
    """Passes each value whose truth is asked for through `tested`."""
    tested = partial(helper, "tested")
    for node in names.nodes:
        match node:
            case ast.If() | ast.IfExp() | ast.While() | ast.Assert():
                node.test = tested(node.test)
            case ast.UnaryOp(ast.Not()):
                node.operand = tested(node.operand)
            case ast.BoolOp(_, values):
                values[:-1] = map(tested, values[:-1])
            case ast.comprehension():
                node.ifs = [tested(each) for each in node.ifs]
            case ast.Call(ast.Name("bool"), [value]):
                node.args = [tested(value)]
            case ast.Call(ast.Name("filter"), [ast.Constant(None), _]):
                node.args[0] = name("tested")
            case ast.Call(ast.Name("any" | "all"), [items]) if names.builtin(node.func):
                if isinstance(items, ast.GeneratorExp):
                    items.elt = tested(items.elt)
                else:
                    node.args = [helper("map_", name("tested"), items)]


def _base_for_super(names: Names, owner: ast.ClassDef) -> ast.expr | None:
    """What `super()` means in this class, where that does not depend on the instance."""
    is_simple = all(len(each.bases) < 2 for each in names.classes)
    return owner.bases[0] if owner.bases and is_simple else None


def _for_sets(function: str, value: ast.expr, otherwise: ast.expr) -> ast.expr:
    """Calls a helper. A variable can be looked at first, which saves the call in inner loops."""
    if not isinstance(value, ast.Name):
        return helper(function, value)
    return ast.IfExp(helper("is_a", value, name("SETS")), helper(function, value), otherwise)


class _Rewriter(ast.NodeTransformer):
    def __init__(self, names: Names) -> None:
        self.names, self.kinds = names, Kinds(names)
        self.read_at_once: set[ast.expr] = set()
        self.base: ast.expr | None = None
        self.instance = ""

    def visit(self, node: ast.AST) -> ast.AST:
        new: ast.AST = super().visit(node)
        return ast.copy_location(new, node)

    def _ordered(self, node: ast.expr) -> ast.expr:
        """Visits a value whose order shows."""
        is_wanted = self.kinds.may_be_set(node)
        new = self._visited(node)
        return _for_sets("ordered", new, new) if is_wanted else new

    def _whole(self, node: ast.expr, *, shows_order: bool = True) -> ast.expr:
        """Visits a value that is read to its end at once."""
        if isinstance(node, ast.GeneratorExp):
            return self._visited(ast.copy_location(ast.ListComp(node.elt, node.generators), node))
        self.read_at_once.add(node)
        is_wanted = self.kinds.may_be_lazy(node)
        new = self._ordered(node) if shows_order else self._visited(node)
        return helper("drained", new) if is_wanted else new

    def _visited(self, node: ast.expr) -> ast.expr:
        new = self.visit(node)
        assert isinstance(new, ast.expr)
        return new

    def _with(self, node: ast.AST, field: str, new: ast.expr) -> ast.AST:
        """Visits all of a node but one field, for which `new` was made."""
        setattr(node, field, None)
        self.generic_visit(node)
        setattr(node, field, new)
        return node

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.AST:
        self.generic_visit(node)
        return deferred(node) if can_be_deferred(node) else node

    def visit_ListComp(self, node: _Comprehension) -> ast.AST:
        calls = [each.func for each in ast.walk(node) if isinstance(each, ast.Call)]
        if all(self.names.builtin(each) not in (None, "next") for each in calls):
            # Nothing in it can change a source while that is read.
            self.read_at_once.update(clause.iter for clause in node.generators)
        return self.generic_visit(node)

    visit_SetComp = visit_DictComp = visit_ListComp

    def visit_For(self, node: ast.For | ast.comprehension) -> ast.AST:
        return self._with(node, "iter", self._ordered(node.iter))

    def visit_comprehension(self, node: ast.comprehension) -> ast.AST:
        return self.visit_For(node)

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.AST:
        return self._with(node, "value", self._ordered(node.value))

    def visit_Starred(self, node: ast.Starred) -> ast.AST:
        if not isinstance(node.ctx, ast.Load):
            return self.generic_visit(node)
        return self._with(node, "value", self._whole(node.value))

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        match node.targets:
            case [ast.Tuple() | ast.List() | ast.Subscript(slice=ast.Slice())]:
                # `r, c = stack.pop()` is in the innermost loop of most searches.
                is_popped = ast.unparse(node.value).endswith((".pop()", ".popleft()"))
                return self._with(node, "value", self._whole(node.value, shows_order=not is_popped))
        return self.generic_visit(node)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        if isinstance(node.op, ast.Add) and self.kinds.is_lazy(node.value):
            # Only a list or a deque can have an iterator added to it.
            if self.kinds.makes_lazy(node.value):
                return ast.Expr(self._grown(node.target, "extend", node.value))
            return self._with(node, "value", self._whole(node.value))
        return self.generic_visit(node)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        match node:
            case ast.Compare(item, [ast.In() | ast.NotIn() as test], [items]) if (
                self.names.may_pause and self.kinds.may_be_lazy(items)
            ):
                found = helper("contains", self._visited(item), self._visited(items))
                return found if isinstance(test, ast.In) else ast.UnaryOp(ast.Not(), found)
        return self.generic_visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        is_own = isinstance(node.value, ast.Name) and node.value.id == self.instance
        is_read = isinstance(node.ctx, ast.Load) and not is_own
        self.generic_visit(node)
        if is_read and node.attr in _METHOD_NAMES:
            return helper("getattr_", node.value, ast.Constant(node.attr))
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        builtin = self.names.builtin(node.func)
        match node:
            case ast.Call(_, [ast.GeneratorExp() as items, *rest], []) if (
                builtin == "next" or (builtin in ("any", "all") and not rest)
            ) and builtin:
                self.visit_ListComp(items)
                return searched(builtin, items, [self._visited(each) for each in rest])
            case ast.Call(_, [items], []) if builtin == "len" and self.kinds.is_lazy(items):
                node.args = [helper("measured", self._visited(items))]
                return node
            case ast.Call(ast.Attribute(ast.Call(ast.Name("super"), []), method)) if self.base:
                node.func = ast.Attribute(self.base, method, ast.Load())
                node.args.insert(0, ast.Name(self.instance, ast.Load()))
            case ast.Call(ast.Attribute(owner, "pop"), [], []) if self.kinds.may_be_set(owner):
                node.func = ast.Attribute(owner := self._visited(owner), "pop")
                return _for_sets("pop", owner, node)
            case ast.Call(ast.Attribute(owner, "extend" | "update" as method), [items], []) if (
                self.kinds.may_be_lazy(items) and not self.names.builtin(owner)
            ):
                return self._grown(owner, method, items)
        arguments = [self._argument(node, each) for each in node.args]
        for keyword in node.keywords:
            is_leaving = self._leaves(node)
            keyword.value = (self._settled if is_leaving else self._visited)(keyword.value)
        if node in self.read_at_once and builtin in _QUICK_AT_ONCE and not node.keywords:
            return helper("at_once", node.func, name(f"native_{builtin}"), *arguments)
        node.func, node.args = self._callee(node), arguments
        return node

    def _callee(self, call: ast.Call) -> ast.expr:
        if self.names.dotted(node := call.func) == "datetime.timedelta":
            return name("duration")
        if not isinstance(node, ast.Attribute) or node.attr in _REPLACED_METHODS:
            return self._visited(node)
        has_one = len(call.args) == 1 and not isinstance(call.args[0], ast.Starred)
        if self.names.builtin(node.value) in METHODS or (node.attr in _ALGEBRA and not has_one):
            return self._visited(node)
        node.value = self._visited(node.value)
        return node

    def _leaves(self, call: ast.Call) -> bool:
        is_capability = isinstance(call.func, ast.Name) and call.func.id in self.names.capabilities
        return is_capability or self.names.dotted(call.func) == "json.dumps"

    def _settled(self, node: ast.expr) -> ast.expr:
        is_wanted = self.kinds.has_lazy and not isinstance(node, ast.Constant | ast.Starred)
        return helper("settled", self._visited(node)) if is_wanted else self._visited(node)

    def _argument(self, call: ast.Call, node: ast.expr) -> ast.expr:
        builtin, imported = self.names.builtin(call.func), self.names.dotted(call.func)
        method = call.func.attr if isinstance(call.func, ast.Attribute) else None
        if self._leaves(call):
            return self._settled(node)
        builtin = builtin or self.kinds.reader(call.func)
        if builtin in ("max", "min") and len(call.args) > 1:
            return self._visited(node)
        if builtin in READERS:
            return self._whole(node, shows_order=builtin in _SHOWING_ORDER or bool(call.keywords))
        if builtin in _SHOWING_ORDER:
            return self._ordered(node)
        if self.kinds.is_library_reader(call.func) or self.kinds.is_read_early(call, node):
            return self._whole(node)
        if imported and imported.startswith(("itertools.", "csv.")):
            return self._ordered(node)
        if method in _READING_METHODS and method not in self.names.attributes:
            return self._whole(node)
        return self._visited(node)

    def _grown(self, owner: ast.expr, method: str, items: ast.expr) -> ast.expr:
        """A generator is run as a list, which is quicker, unless it could see what it fills."""
        is_plain = isinstance(items, ast.GeneratorExp) and method not in self.names.attributes
        if is_plain and not self._could_see(items, owner):
            return ast.Call(ast.Attribute(self._visited(owner), method), [self._whole(items)], [])
        return helper("grow", self._visited(owner), ast.Constant(method), self._visited(items))

    def _could_see(self, items: ast.expr, owner: ast.expr) -> bool:
        filled = {node.id for node in ast.walk(owner) if isinstance(node, ast.Name)}
        return any(
            (isinstance(node, ast.Name) and node.id in filled)
            or (isinstance(node, ast.Call) and not self.names.builtin(node.func))
            for node in ast.walk(items)
        )

    def visit_Delete(self, node: ast.Delete) -> ast.AST:
        calls: list[ast.expr] = []
        for target in node.targets:
            if not isinstance(target, ast.Subscript):
                return node
            if isinstance(key := target.slice, ast.Slice):
                bounds = [each or ast.Constant(None) for each in (key.lower, key.upper, key.step)]
                key = helper("native_slice", *bounds)
            calls.append(helper("delete", self._visited(target.value), self._visited(key)))
        return ast.Expr(ast.Tuple(calls))

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        outer = self.base, self.instance
        for index, member in enumerate(node.body):
            self.base, self.instance = None, ""
            if isinstance(member, ast.FunctionDef | ast.AsyncFunctionDef) and member.args.args:
                self.base, self.instance = (
                    _base_for_super(self.names, node),
                    member.args.args[0].arg,
                )
            new = self.visit(member)
            assert isinstance(new, ast.stmt)
            node.body[index] = new
        self.base, self.instance = outer
        return node

    def visit_Import(self, node: ast.Import) -> ast.AST:
        for each in node.names:
            if each.name in MENDED:
                each.name, each.asname = f"_{each.name}", each.asname or each.name
        return node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST:
        node.module = f"_{node.module}" if node.module in MENDED else node.module
        return node
