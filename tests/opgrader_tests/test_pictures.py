import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from answers.answer import Answer, edit, solution
from opbook import show_attention
from opbook.core.dtypes import poisoned
from opgrader.catalog import TASKS
from opgrader.judging.compare import Reference
from opgrader.judging.error_map import error_map
from opgrader.student.reports import report_on


def exactly(values):
    return Reference(np.array(values, float), np.zeros(np.shape(values)))


def test_a_small_output_is_drawn_with_its_values():
    got = poisoned((2, 3), "float32")
    got[:, :2] = [[1, 2], [4, 5.5]]
    picture = error_map("out", got, exactly([[1, 2, 3], [4, 5, 6]]))
    assert picture.text == "..?\n.x?"
    assert re.findall(r">([^<>]*(?:<br>[^<>]*)?)</td>", picture.html) == [
        "1",
        "2",
        "<br>(3)",
        "4",
        "5.5<br>(5)",
        "<br>(6)",
    ]


def test_memory_that_must_stay_untouched_is_right_while_it_does():
    got = poisoned(3, "float32")
    got[0] = 1
    assert error_map("dst", got, exactly([1, np.nan, np.nan])) is None
    got[2] = 7
    assert error_map("dst", got, exactly([1, np.nan, np.nan])).text == "..x"


@given(st.integers(1, 90), st.integers(2, 5000), st.data())
def test_one_wrong_element_shows_near_its_place_however_large_the_output(rows, columns, data):
    got = np.zeros((rows, columns), np.float32)
    got[row := data.draw(st.integers(0, rows - 1)), column := data.draw(st.integers(0, columns - 1))] = 1
    picture = error_map("out", got, exactly(np.zeros(got.shape)))
    squares = np.array([list(line) for line in picture.text.splitlines()])
    ((down, across),) = np.argwhere(squares == "x")
    assert abs(down + 0.5 - (row + 0.5) / rows * len(squares)) < 1.5
    assert abs(across + 0.5 - (column + 0.5) / columns * squares.shape[1]) < 1.5
    assert len(picture.html) < 20_000


@pytest.mark.slow
def test_a_report_shows_the_columns_that_a_loop_never_reached():
    source = edit(solution("ops.embedding"), "range(out.shape[1])", "range(min(out.shape[1], 64))")
    report = report_on(TASKS["ops.embedding"], Answer("ops.embedding", "", source).answers)
    rows = report.picture.text.splitlines()
    assert all(re.fullmatch(r"\.+\?+", row) for row in rows) and report.picture.html in report.html()
    assert report.picture.text not in report.text()


def test_attention_tells_cached_keys_from_new_ones_and_from_masked_ones():
    html = show_attention(np.array([[1, 0], [0.25, 0.75]]), np.array([[0.5, 0.3, 0.2]]), capacity=4).html
    rows = re.findall(r">query at (\d)</span>(.*?)</div>", html)
    kinds = {"59,130": "cached", "232,145": "new", "dashed": "unused", "·": "masked"}
    drawn = [(at, [kinds[mark] for mark in re.findall("|".join(kinds), row)]) for at, row in rows]
    assert drawn == [
        ("0", ["new", "masked", "unused", "unused"]),
        ("1", ["new", "new", "unused", "unused"]),
        ("2", ["cached", "cached", "new", "unused"]),
    ]
    with pytest.raises(ValueError, match="q_len at most kv_len"):
        show_attention(np.ones((3, 2)))
