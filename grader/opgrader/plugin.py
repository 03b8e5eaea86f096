"""What a course's nbgrader_config.py loads. `configure` is public: stored courses call it."""

import os
from pathlib import Path
from typing import Any

from nbconvert.exporters import NotebookExporter
from nbformat import NotebookNode
from nbgrader.coursedir import CourseDirectory
from nbgrader.preprocessors import NbGraderPreprocessor
from traitlets.config import Config

from opgrader.execution.job import Run
from opgrader.execution.run import run
from opgrader.teaching.course import recording
from opgrader.teaching.course.assignment import Assignment
from opgrader.teaching.course.settings import open_course
from opgrader.teaching.course.stubs import use_own_stubs
from opgrader.teaching.course.submission import Submission

__all__ = ["configure"]


def configure(config: Config, config_file: str) -> None:
    config.CourseDirectory.root = str(Path(config_file).resolve().parent)
    config.Autograde.exporter_class = Rebuild
    config.Autograde.sanitize_preprocessors = []
    config.Autograde.autograde_preprocessors = [RunAndJudge, *recording.STEPS]
    use_own_stubs(config)


class Rebuild(NotebookExporter):
    """Reads the submission in nbgrader's place, which would stop at a damaged file and keep the old score."""

    def from_filename(self, filename: str, resources: Any = None, **options: Any) -> Any:
        assignment, one = _open(self.parent.coursedir, resources)  # type: ignore[union-attr]
        if (name := resources["nbgrader"]["notebook"]) != assignment.name:
            raise ValueError(f"{name}.ipynb is not one of opbook's notebooks")
        return self.from_notebook_node(assignment.read(one).notebook, resources, **options)


class RunAndJudge(NbGraderPreprocessor):
    """Takes the place of nbgrader's Execute."""

    def preprocess(self, notebook: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
        directory = self.parent.parent.coursedir
        assignment, one = _open(directory, resources)
        _remove_what_links_led_to(
            one, Path(directory.format_path(directory.autograded_directory, one.student, one.assignment))
        )
        work, done = assignment.read(one), Run()
        if self.config.Execute.get("enabled", True):
            if assignment.course.sandbox:
                assignment.course.sandbox.kind()
            done = run(assignment.job(work))
        else:  # --no-execute
            for task in assignment.tasks:
                done.fail(task.id, "not-run", "The notebook was not run, so it earns no points")
        return assignment.score(work, done), resources


def _open(directory: CourseDirectory, resources: Any) -> tuple[Assignment, Submission]:
    student, name = resources["nbgrader"]["student"], resources["nbgrader"]["assignment"]
    folder = Path(directory.format_path(directory.submitted_directory, student, name))
    return Assignment(open_course(Path(directory.root)), name), Submission(name, student, folder)


def _remove_what_links_led_to(one: Submission, copy: Path) -> None:
    """nbgrader has copied the student's files, following links, and would hand the copies back with the feedback."""
    for path in list(copy.rglob("*")):
        original = one.folder / path.relative_to(copy)
        if path.is_file() and os.path.lexists(original) and not one.holds(original):
            path.unlink()
