"""`opbook submit`: a zip of what the grader reads, checked as it was packed."""

import json
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path

from opgrader.catalog import ASSIGNMENTS
from opgrader.errors import UsageError
from opgrader.limits import Limits
from opgrader.notebooks import lessons
from opgrader.notebooks.answers import defines
from opgrader.notebooks.files import read_json, read_notebook
from opgrader.student.check_file import assignment_of

# Outputs are left out of the zip, so a notebook may be larger here than the grader would take.
_MOST_MB = 5 * Limits.notebook_mb


def notebook_alone(path: Path) -> dict[str, Path]:
    if not (assignment := assignment_of(read_notebook(path, _MOST_MB))):
        raise UsageError(f"{path.name} is not one of opbook's notebooks.")
    return {assignment: path}


def notebooks_in(workbook: Path, wanted: list[str]) -> dict[str, Path]:
    """The `wanted` notebooks, or else all that have been begun. One that cannot be read is an error."""
    found = {}
    for assignment in ASSIGNMENTS:
        path = lessons.notebook_in(workbook, assignment)
        if assignment in wanted or (not wanted and path.exists() and _is_begun(path, assignment)):
            found[assignment] = path
    if not found:
        raise UsageError(f"No notebook in {workbook} has a saved answer. Save your work, and try again.")
    return found


def _is_begun(path: Path, assignment: str) -> bool:
    given = {cell.source for cell in lessons.blank(assignment).cells}
    written = [cell.source for cell in read_notebook(path, _MOST_MB).cells if cell.source not in given]
    return any(defines(source, task) for task in ASSIGNMENTS[assignment] for source in written)


def pack(notebooks: Mapping[str, Path], output: Path, check: Callable[[str, Path], None]) -> None:
    """Zips the notebooks and checks the packed copies, so an answer that needs any other file fails here too."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory(prefix=".", dir=output.parent) as near:
        with zipfile.ZipFile(
            part := Path(near, output.name), "w", zipfile.ZIP_DEFLATED, strict_timestamps=False
        ) as zip_:
            for assignment, path in notebooks.items():
                for file in _stage(path, lessons.notebook_in(Path(scratch), assignment)):
                    zip_.write(file, file.relative_to(scratch))
        for assignment in notebooks:
            check(assignment, lessons.notebook_in(Path(scratch), assignment))
        part.replace(output)


def _stage(path: Path, copy: Path) -> list[Path]:
    notebook = read_json(path, _MOST_MB)
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    copy.parent.mkdir()
    copy.write_text(json.dumps(notebook, indent=1), encoding="utf-8")
    helpers = [file for file in sorted(path.parent.glob("*.py")) if file.is_file()]
    if sum(file.stat().st_size for file in helpers) > Limits.code_kb << 10:
        raise UsageError(f"The .py files beside {path.name} pass the limit of {Limits.code_kb} KB. Move some away.")
    return [copy, *(shutil.copyfile(file, copy.with_name(file.name)) for file in helpers)]
