"""Messages as data: an id and arguments, which become a sentence only where they are shown."""

import re
from typing import Any

_FIELD = re.compile(r"\{\{|\}\}|\{(\w+)(!r)?(?::(,?(?:\.\d)?[dfgx]?|#x))?\}")


class Message:
    """A template with named fields, and their values.

    As in gettext, the English template is the id, unless the message has a name by which code recognises it. A value
    is a number, a string, a list of them, or another message. Text with no fields can stay a plain string.
    """

    def __init__(self, template: str, /, *, id: str = "", **arguments: Any) -> None:
        self.template, self.id, self.arguments = template, id or template, arguments

    def __str__(self) -> str:
        # Not str.format: a template may come from an answer's process, and must not reach attributes or pad to 1 GB.
        fields = {field[0]: field for field in _FIELD.finditer(self.template)}
        worded = {spelling: self._field(field) for spelling, field in fields.items()}
        return _FIELD.sub(lambda field: worded[field[0]], self.template)

    def __repr__(self) -> str:
        return f"Message({self.id!r}, {self.arguments!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Message) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(self.id)

    def _field(self, field: re.Match[str]) -> str:
        name, as_repr, style = field.groups()
        if name is None:
            return field[0][0]
        value = self.arguments[name]
        return repr(value) if as_repr else format(value, style or "")


Text = str | Message


def id_of(text: Text) -> str:
    return text.id if isinstance(text, Message) else text
