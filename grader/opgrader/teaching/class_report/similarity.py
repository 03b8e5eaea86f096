"""How alike the answers to one task are, by copydetect's fingerprints. benchmarks/similarity.py measures it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from copydetect.utils import find_fingerprint_overlap, get_copied_slices, get_document_fingerprints

from opgrader.notebooks import cpp_cells
from opgrader.teaching.class_report import tokens

RUN = 12  # tokens to a fingerprint
ENOUGH = 80  # fingerprints, below which independent answers can be alike
ALIKE = 0.8  # the share of the shorter answer's fingerprints that the other must have
QUORUM = 10  # different answers, below which nothing can be called common
LONGEST = 30_000  # characters of an answer that are compared


@dataclass(frozen=True, eq=False)
class Answer:
    code: str
    is_cpp: bool
    own: np.ndarray  # the fingerprints that count, each once. A class's worth of sets would fill the memory.

    def shared_spans(self, other: "Answer") -> list[tuple[int, int]]:
        """The stretches of this code that the other has too."""
        places = [_places(answer.code, answer.is_cpp) for answer in (self, other)]
        here, _ = find_fingerprint_overlap(set(self.own), set(other.own), *places)
        spans = list(tokens.spans(self.code, self.is_cpp))
        return [spans[token] for start, stop in get_copied_slices(here, RUN).T for token in range(start, stop)]


class Reader:
    """Fingerprints the answers to one task, less what was handed out."""

    def __init__(self, stub: str, given: frozenset[int]) -> None:
        self.is_cpp = cpp_cells.parse(stub) is not None
        self.stub, self.given = fingerprints([stub]), given

    def read(self, code: str) -> Answer:
        code = code[:LONGEST]
        places = _places(code, self.is_cpp)
        # A run that is only partly in the stub is as little the student's own.
        starts = {int(start) for fingerprint in self.stub.intersection(places) for start in places[fingerprint]}
        near_stub = {start + step for start in starts for step in range(1 - RUN, RUN)}
        own = {fingerprint for fingerprint, at in places.items() if not near_stub.issuperset(at)}
        return Answer(code, self.is_cpp, np.fromiter(own - self.given, np.int64))


def fingerprints(cells: Iterable[str]) -> frozenset[int]:
    return frozenset(chain.from_iterable(_places(cell, cpp_cells.parse(cell) is not None) for cell in cells))


def _places(code: str, is_cpp: bool) -> dict[int, list[int]]:
    """For each fingerprint, the tokens at which it starts. Answers are short, so none is winnowed out."""
    return get_document_fingerprints(tokens.symbols(code, is_cpp), RUN, window_size=1)[1]


def likeness(answers: Sequence[Answer], enough: int = ENOUGH) -> np.ndarray:
    """For each pair, the share of the shorter that is in the other: padding a copy does not hide it."""
    sizes = np.array([len(answer.own) for answer in answers])
    every = np.concatenate([answer.own for answer in answers])
    _, columns, counts = np.unique(every, return_inverse=True, return_counts=True)
    rows, repeated = np.repeat(np.arange(len(answers)), sizes), counts[columns] > 1
    kept, columns = np.unique(columns[repeated], return_inverse=True)
    has = np.zeros((len(answers), len(kept)), np.float32)
    has[rows[repeated], columns] = 1
    shorter = np.minimum.outer(sizes, sizes)
    return np.where(shorter >= enough, has @ has.T / np.maximum(shorter, 1), 0) * (1 - np.eye(len(answers)))


def without_common(answers: Sequence[Answer], solutions: Sequence[Answer]) -> list[Answer]:
    """Both, less the code that most different answers share, as when a hint leaves one way to write it."""
    # Copies have no vote, so that copying an answer often enough does not make it common.
    # Solutions go first. Short answers go last, or one that is only a hint would make copies of all the others.
    ranked = [*solutions, *sorted(answers, key=lambda answer: -len(answer.own))]
    alike, every = likeness(ranked) >= ALIKE, [*answers, *solutions]
    voters = [one.own for n, one in enumerate(ranked) if len(one.own) >= ENOUGH and not alike[n, :n].any()]
    if len(voters) < QUORUM:
        return every
    found, votes = np.unique(np.concatenate(voters), return_counts=True)
    common = found[votes > len(voters) / 2]
    return [replace(answer, own=np.setdiff1d(answer.own, common, assume_unique=True)) for answer in every]
