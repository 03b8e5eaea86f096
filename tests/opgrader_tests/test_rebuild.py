"""From the files that students really hand in to the notebook that is graded."""

import copy
import json

import nbformat
import pytest
from nbformat import v4

from opgrader import catalog
from opgrader.catalog import ASSIGNMENTS
from opgrader.errors import UsageError
from opgrader.notebooks import files, lessons
from opgrader.notebooks.rebuild import rebuild

BLANK, SOLVED = lessons.blank("2-ops"), catalog.solved("2-ops")


@pytest.fixture
def rebuilt(tmp_path):
    def code_and_notes(notebook, encode=str.encode):
        path = tmp_path / "作业.ipynb"
        path.write_bytes(encode(json.dumps(notebook, indent=1, ensure_ascii=False)))
        result = rebuild(BLANK, files.read_notebook(path), ASSIGNMENTS["2-ops"])
        return [cell.source for cell in result.cells if cell.cell_type == "code"], result.metadata.opbook["notes"]

    return code_and_notes


CLEAN = [cell.source for cell in SOLVED.cells if cell.cell_type == "code" and not cell.id.startswith("demo-")]


def position(notebook, name):
    return next(number for number, cell in enumerate(notebook.cells) if cell.id == name)


def strip_metadata(notebook):
    for cell in notebook.cells:
        cell.metadata = {}


def strip_everything(notebook):
    notebook.metadata = {}
    notebook.cells = [{"cell_type": cell.cell_type, "source": cell.source} for cell in notebook.cells]


def delete_given_cells(notebook):
    notebook.cells = [cell for cell in notebook.cells if cell.metadata.get("nbgrader", {}).get("solution")]


def tamper_with_checks(notebook):
    for cell in notebook.cells:
        if cell.id.endswith("-check"):
            cell.source, cell.metadata.tags, cell.metadata.nbgrader.points = "9.0", ["skip-execution"], 99


def copy_a_check(notebook):
    notebook.cells.append(copy.deepcopy(notebook.cells[position(notebook, "ops-rope-check")]))


def windows_line_ends(notebook):
    for cell in notebook.cells:
        cell.source = cell.source.replace("\n", "\r\n").splitlines(True)


def reverse(notebook):
    notebook.cells.reverse()


@pytest.mark.parametrize(
    "untidy",
    [
        strip_metadata,
        strip_everything,
        delete_given_cells,
        tamper_with_checks,
        copy_a_check,
        windows_line_ends,
        reverse,
    ],
)
def test_untidy_notebooks_give_the_clean_one(rebuilt, untidy):
    notebook = copy.deepcopy(SOLVED)
    untidy(notebook)
    assert rebuilt(notebook)[0] == CLEAN


def test_a_byte_order_mark_and_crlf(rebuilt):
    assert rebuilt(SOLVED, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")) == (CLEAN, [])


def test_helpers_keep_their_place_and_edited_demos_count_as_helpers(rebuilt):
    notebook = copy.deepcopy(SOLVED)
    notebook.cells[position(notebook, "demo-add")].source = "EARLY = 1"
    notebook.cells.insert(position(notebook, "ops-rope"), v4.new_code_cell("TILE = 8"))
    code, _ = rebuilt(notebook)
    assert code[code.index("EARLY = 1") - 1] == 'check("ops.add")'
    assert "def rope" in code[code.index("TILE = 8") + 1]
    assert len(code) == len(CLEAN) + 2


def test_of_two_copies_of_an_answer_the_last_runs_last_and_is_noted(rebuilt):
    notebook = copy.deepcopy(SOLVED)
    notebook.cells.insert(position(notebook, "ops-rope"), copy.deepcopy(BLANK.cells[position(BLANK, "ops-rope")]))
    code, notes = rebuilt(notebook)
    assert ["NotImplementedError" in source for source in code if "def rope" in source] == [True, False]
    assert notes == ["The answer cell ops-rope appears 2 times. The last was graded."]


@pytest.mark.parametrize(
    ("where", "says"), [(0, "Its answer cell was"), (1, "the last above the check"), (2, "Its answer cell was")]
)
def test_when_a_new_cell_defines_an_answer_again_the_note_names_the_one_that_is_checked(rebuilt, where, says):
    notebook, at = copy.deepcopy(SOLVED), position(SOLVED, "ops-rope")
    notebook.cells.insert(at + where, v4.new_code_cell("def rope(): pass"))
    code, (note,) = rebuilt(notebook)
    seen = [source for source in code[: code.index('check("ops.rope")')] if "def rope" in source][-1]
    assert says in note and f"in cell {at + where + 1}." in note and (seen == "def rope(): pass") == (where == 1)


@pytest.mark.parametrize("assignment", ASSIGNMENTS)
def test_a_tidy_notebook_has_no_notes(assignment):
    for notebook in (blank := lessons.blank(assignment), catalog.solved(assignment)):
        assert rebuild(blank, notebook, ASSIGNMENTS[assignment]).metadata.opbook["notes"] == []


def test_a_copy_of_an_answer_cell_that_became_a_helper_does_not_displace_it(rebuilt):
    notebook = copy.deepcopy(SOLVED)
    notebook.cells.append(copy.deepcopy(notebook.cells[position(notebook, "ops-rope")]))
    notebook.cells[-1].source = "print(1)"
    assert rebuilt(notebook) == ([*CLEAN, "print(1)"], [])


@pytest.mark.parametrize("where", [0, 1, 2], ids=["above the stub", "below it", "below the check"])
def test_an_answer_written_beside_its_untouched_stub_is_graded(rebuilt, where):
    notebook, at = copy.deepcopy(SOLVED), position(SOLVED, "ops-rope")
    notebook.cells[at].source = BLANK.cells[at].source
    notebook.cells.insert(at + where, v4.new_code_cell(SOLVED.cells[at].source))
    code, notes = rebuilt(notebook)
    assert code == CLEAN and "ops-rope is missing or blank" in notes[0]


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (b"", "is empty"),
        (nbformat.writes(BLANK).encode()[:5000], "cut off"),
        (b'{\n "cells": [\n<<<<<<< HEAD\n', "merge-conflict marker on line 3"),
        (b"[1, 2]", "not a Jupyter notebook"),
        (b'{"cells": [{"cell_type": "code", "source": 5}]}', "not a Jupyter notebook"),
        (b'{"cells": [], "metadata": {"opbook": {"format": 2}}}', "newer opbook"),
        ("{}".encode("utf-16"), "not UTF-8"),
        (b"[" * 100_000, "not a valid notebook"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_notebook_gets_one_line_with_the_cause(tmp_path, content, says):
    (tmp_path / "x.ipynb").write_bytes(content)
    with pytest.raises(UsageError, match=says) as caught:
        files.read_notebook(tmp_path / "x.ipynb")
    assert str(caught.value).startswith("x.ipynb ") and "\n" not in str(caught.value)


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "x.ipynb").open("wb") as file:
        file.truncate((100 << 20) + 1)
    with pytest.raises(UsageError, match="larger than 100 MB"):
        files.read_notebook(tmp_path / "x.ipynb")
