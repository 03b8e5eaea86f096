"""What an answer prints. A print that is left in a loop can give a million lines, so only the beginning is kept."""

import contextlib
import io
from collections.abc import Iterator

_MOST_CHARACTERS = 2000


def beginning_of(text: str) -> str:
    if len(text) <= _MOST_CHARACTERS:
        return text
    return text[:_MOST_CHARACTERS] + "\n... the rest of what it printed is left out\n"


class _Beginning(io.StringIO):
    def write(self, text: str) -> int:
        super().write(text[: max(_MOST_CHARACTERS + 1 - self.tell(), 0)])
        return len(text)


@contextlib.contextmanager
def capturing() -> Iterator[io.StringIO]:
    with contextlib.redirect_stdout(printed := _Beginning()), contextlib.redirect_stderr(printed):
        yield printed
