"""The kernel language, traced as plain Python."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from opbook import Fault, kernel, prange


def kind_of_fault(traced, *arguments):
    try:
        traced.python(*arguments)
    except Fault as fault:
        return fault.kind
    return None


@kernel
def move(x, sources, targets):
    for i in prange(len(sources)):
        x[::-1][targets[i]] = x[len(x) - 1 - sources[i]]


@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), min_size=1, max_size=4))
def test_a_race_is_exactly_a_write_that_another_iteration_touches(moves):
    clash = any(a != b and moves[a][1] in moves[b] for a in range(len(moves)) for b in range(len(moves)))
    sources, targets = np.array(moves).T
    assert kind_of_fault(move, np.zeros(12), sources, targets) == ("race" if clash else None)


@kernel
def shared_list(x):
    scratch = [0.0]
    for i in prange(len(x)):
        scratch[0] = x[i]


@kernel
def overlapping_slices(x):
    for i in prange(len(x) - 1):
        x[i : i + 2] = 1


@kernel
def sum_in_memory(x):
    for i in prange(1, len(x)):
        x[0] += x[i]


@kernel
def read_after_the_loop(x):
    found = -1
    for i in prange(len(x)):
        if x[i] == 0:
            found = i
    return found


@kernel
def inner_prange(x):
    for i in prange(len(x)):
        for _ in prange(2):
            x[i] += 1


@pytest.mark.parametrize("racy", [shared_list, overlapping_slices, sum_in_memory, read_after_the_loop, inner_prange])
def test_races(racy):
    assert kind_of_fault(racy, np.zeros(4)) == "race"


@kernel
def tidy(x):
    total, top, value = 0.0, 0.0, 0.0
    table = np.ones(2)
    for i in prange(len(x)):
        scratch = np.empty(2)
        scratch[:] = table
        value = x[i] + scratch[1] + 1 / math.exp(1000)
        total += value
        top = max(top, value)
    for i in prange(len(x)):
        x[i] = x[i] + total + top


def test_totals_private_scratch_and_shared_reads_are_no_race():
    x = np.arange(3.0)
    tidy.python(x)
    assert x.tolist() == [9, 10, 11]


@kernel
def reads_scratch(dtype):
    scratch = np.empty(2, dtype)
    scratch[0] = 1
    return scratch[0] + scratch[1]


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32, np.int64])
def test_reading_unwritten_scratch(dtype):
    with pytest.raises(Fault, match=r"uninitialized: scratch\[1\]"):
        reads_scratch.python(dtype)


def test_a_variable_that_is_never_started_is_no_race():
    @kernel
    def forgets(x):
        for i in prange(len(x)):
            total += x[i]  # noqa: F821
            x[i] = total

    assert kind_of_fault(forgets, np.zeros(2)) == "uninitialized"
