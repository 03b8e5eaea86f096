"""A runner's process, from the request's bytes to the record's."""

import contextlib
import io
import os
import sys
from typing import BinaryIO

from opbook.core import progress, watchdog
from opbook.core.errors import Trouble
from opbook.core.messages import Message
from opbook.runners import wire
from opbook.runners.outcomes import as_fault
from opbook.runners.request import Request, failure, record

_MOST_PRINTED = 2000


def main(packed: bytes, reply: BinaryIO, steps: BinaryIO) -> None:
    """Writes the record to `reply`, and a line to `steps` as each step begins. Raises Trouble."""
    fields = wire.unpack(packed, trusted=True)
    request = Request(**fields | {"inputs": wire.unpack(fields["inputs"], trusted=True)})
    watchdog.LOOP_SECONDS = request.loop_seconds
    sys.path.append(os.getcwd())  # in a student's own check, the notebook's folder
    printed = _Beginning()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed), progress.written_to(steps):
        try:
            seen = record(request)
        except Trouble:
            raise
        except BaseException as error:  # an answer can raise anything
            seen = failure(*as_fault(error).args)
    try:
        reply.write(wire.pack(seen | {"printed": printed.getvalue()}))
    except TypeError as error:
        reply.write(wire.pack(failure("wrong-value", Message("what it gives is of no use: {why}", why=str(error)))))
    reply.close()


class _Beginning(io.StringIO):
    """A print left in an answer runs for every case, which can be a million lines."""

    def write(self, text: str) -> int:
        room = _MOST_PRINTED - self.tell()
        if room > 0:
            super().write(text if len(text) < room else text[:room] + "\n... the rest of what it printed is left out\n")
        return len(text)
