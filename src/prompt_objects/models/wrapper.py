"""A model that changes another's requests or replies."""

from prompt_objects.core.model import Model


class Wrapper:
    def __init__(self, inner: Model) -> None:
        self.inner = inner

    @property
    def id(self) -> str:
        return self.inner.id

    @property
    def context_window(self) -> int | None:
        return self.inner.context_window

    @property
    def small(self) -> bool:
        return self.inner.small
