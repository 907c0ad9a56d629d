"""Generator expressions, which the interpreter would run as lists, in forms that are lazy."""

import ast

HELPER = "_sandbox_"
"""Starts each name that a rewrite brings in."""


def name(word: str) -> ast.Name:
    return ast.Name(HELPER + word, ast.Load())


def helper(word: str, *arguments: ast.expr) -> ast.Call:
    """A call of a function in `inside/`."""
    return ast.Call(name(word), list(arguments), [])


def can_be_deferred(node: ast.GeneratorExp) -> bool:
    """In a lambda, `:=` would bind another variable, and `await` is not allowed."""
    return not any(isinstance(each, ast.NamedExpr | ast.Await) for each in ast.walk(node))


def deferred(node: ast.GeneratorExp) -> ast.expr:
    """An iterator. Each clause becomes `lambda item: [value for target in [item] if tests]`."""
    parameters = ast.arguments([], [ast.arg(name("item").id)], None, [], [], None, [])
    value, pair = node.elt, []
    for clause in reversed(node.generators):
        once = _for(clause.target, ast.List([name("item")], ast.Load()), *clause.ifs)
        step = ast.Lambda(parameters, ast.ListComp(value, [once]))
        calls_next = any(isinstance(n, ast.Name) and n.id == "next" for n in ast.walk(step))
        pair = [clause.iter, helper("guarded", step) if calls_next else step]
        value = ast.Tuple(pair, ast.Load())
    return helper("generate", *pair, ast.Constant(len(node.generators)))


def searched(function: str, node: ast.GeneratorExp, default: list[ast.expr]) -> ast.expr:
    """`any`, `all` or `next`, as a list comprehension that evaluates nothing after its first item.

    It stays in the author's function, so `:=`, `await` and recursion work as they did.
    """
    found, outermost = name("found"), node.generators[0]
    is_open = ast.UnaryOp(ast.Not(), found)
    clauses = [_for(ast.Tuple([name("source"), found]), helper("search", outermost.iter))]
    for each in node.generators:
        source = name("source") if each is outermost else helper("until", each.iter, found)
        clauses.append(_for(each.target, source, is_open, *each.ifs))
    if function != "next":
        clauses[-1].ifs.append(node.elt if function == "any" else ast.UnaryOp(ast.Not(), node.elt))
    note = ast.Call(ast.Attribute(found, "append"), [ast.Constant(1)], [])
    clauses[-1].ifs.append(ast.UnaryOp(ast.Not(), note))
    if function == "next":
        return helper("first", ast.ListComp(node.elt, clauses), *default)
    test = ast.NotEq() if function == "any" else ast.Eq()
    return ast.Compare(ast.ListComp(ast.Constant(1), clauses), [test], [ast.List([])])


def _for(target: ast.expr, source: ast.expr, *tests: ast.expr) -> ast.comprehension:
    return ast.comprehension(target, source, list(tests), 0)
