"""Text with `{{ name }}` in it, filled in Jinja's sandbox. Values are never read as templates."""

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from prompt_objects.core.errors import InvalidInput
from prompt_objects.core.text import as_text

if TYPE_CHECKING:
    from jinja2.sandbox import SandboxedEnvironment


class TemplateFault(InvalidInput):
    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.line = line


@cache
def _jinja() -> "SandboxedEnvironment":
    from jinja2 import StrictUndefined, Undefined, pass_context
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    # With this and `optimized` off, no expression is worked out when a file is merely loaded.
    @pass_context
    def shown(_: object, value: object) -> object:
        return "" if value is None else value if isinstance(value, Undefined) else as_text(value)

    jinja = ImmutableSandboxedEnvironment(
        undefined=StrictUndefined,
        finalize=shown,
        optimized=False,
        trim_blocks=True,
        lstrip_blocks=True,
        # No comments: `{#` is common in markdown and in shell scripts.
        comment_start_string="\0{#",
    )
    jinja.globals.clear()
    return jinja


class Template:
    """`Template("Hello {{ name }}").fill(name="Ada")`. `{% if %}` and `{% for %}` work too."""

    def __init__(self, text: str) -> None:
        from jinja2 import TemplateSyntaxError, meta, nodes

        try:
            tree = _jinja().parse(text)
            if switch := tree.find(nodes.EvalContextModifier):
                # Compiling it would work out its expression, however long that takes.
                raise TemplateSyntaxError("`autoescape` has no use in a prompt", switch.lineno)
            tracker = meta.TrackingCodeGenerator(_jinja())
            tracker.optimizer = None  # which `find_undeclared_variables` would leave on
            tracker.visit(tree)
            self._compiled = _jinja().from_string(tree)
        except (TemplateSyntaxError, RecursionError) as error:
            raise TemplateFault(
                f"The template is not valid: {str(getattr(error, 'message', error)).rstrip('.')}. "
                "Put text that only looks like one between {% raw %} and {% endraw %}.",
                getattr(error, "lineno", 1),
            ) from None
        self.variables: dict[str, int] = {}
        """Each with the line of its first use."""
        for node in tree.find_all(nodes.Name):
            if node.name in tracker.undeclared_identifiers:
                self.variables.setdefault(node.name, node.lineno)

    def fill(self, variables: Mapping[str, Any] | None = None, /, **more: Any) -> str:
        from jinja2 import TemplateError

        values = {**(variables or {}), **more}
        if missing := [name for name in self.variables if name not in values]:
            raise InvalidInput(f"Missing template variables: {', '.join(missing)}.")
        try:
            return self._compiled.render(values)
        except (TemplateError, TypeError, ArithmeticError) as error:
            raise InvalidInput(f"The template cannot be filled: {error}.") from None
