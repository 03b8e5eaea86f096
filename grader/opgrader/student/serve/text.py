"""One reply as it is written: from tokens to pieces of text, up to a stop string."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from opbook import Request
from opbook.inference.checkpoints.tokenizer import Detokenizer


@dataclass(frozen=True)
class Piece:
    text: str
    finish_reason: str | None = None
    error: str | None = None  # why the reply broke off


class Stops:
    """Holds back what may be the beginning of a stop string."""

    def __init__(self, stops: Sequence[str]) -> None:
        self._stops, self._held, self.met = [stop for stop in stops if stop], "", False

    def add(self, piece: str, last: bool = False) -> str:
        """The text that is now sure to come before any stop string."""
        text = self._held + piece
        if found := [at for stop in self._stops if (at := text.find(stop)) >= 0]:
            self.met = True
            return text[: min(found)]
        begun = (at for at in range(len(text)) if any(stop.startswith(text[at:]) for stop in self._stops))
        sure = len(text) if last else next(begun, len(text))
        self._held = text[sure:]
        return text[:sure]


@dataclass(eq=False)
class Text:
    """A request, and where its pieces go."""

    request: Request
    detokenizer: Detokenizer
    stops: Stops
    deliver: Callable[[Piece], object]

    def advance(self) -> bool:
        """Passes on the request's latest token, and says whether the reply is whole."""
        reason, piece = self.request.finish_reason, self.detokenizer.add(self.request.tokens[-1])
        sure = self.stops.add(piece + self.detokenizer.rest() if reason else piece, last=bool(reason))
        reason = "stop" if self.stops.met else reason
        if sure or reason:
            self.deliver(Piece(sure, reason))
        return bool(reason)
