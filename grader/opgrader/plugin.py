"""What a course's nbgrader_config.py loads. `configure` is public: stored courses call it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from nbconvert.exporters import NotebookExporter
from nbformat import NotebookNode
from nbgrader.converters import Autograde, NbGraderException
from traitlets.config import Config

from opgrader.errors import UsageError
from opgrader.execution.job import Run
from opgrader.execution.run import run
from opgrader.teaching.course import stamps
from opgrader.teaching.course.assignment import Assignment
from opgrader.teaching.course.freshness import why_stale
from opgrader.teaching.course.lock import alone_in
from opgrader.teaching.course.recording import Recorder
from opgrader.teaching.course.records import Records, open_records
from opgrader.teaching.course.settings import open_course
from opgrader.teaching.course.stubs import use_own_stubs
from opgrader.teaching.course.submission import Submission, Work

__all__ = ["configure"]


def configure(config: Config, config_file: str) -> None:
    config.CourseDirectory.root = str(Path(config_file).resolve().parent)
    config.Autograde.exporter_class = _TakeOver
    use_own_stubs(config)


class _TakeOver(NotebookExporter):
    """Replaces Autograde's loop, which deletes a result before it makes the next, and knows nothing of stamps.

    The exporter is the one part that a course's settings can choose and that is made before the loop starts.
    """

    def __init__(self, parent: Autograde, **options: Any) -> None:
        super().__init__(parent=parent, **options)
        parent.convert_notebooks = lambda: _autograde(parent)


def _autograde(command: Autograde) -> None:
    """Grades what nbgrader has found, but for current results. `generate_feedback` writes the pages."""
    failures = []
    try:
        with open_records(open_course(Path(command.coursedir.root)), command.config) as records, alone_in(records):
            recorder = Recorder(records, command)
            for notebook, *_ in sorted(command.assignments.values()):
                found = command.init_single_notebook_resources(notebook)["nbgrader"]
                one = records.submission(found["assignment"], found["student"])
                try:
                    _autograde_one(command, records, recorder, one)
                except Exception as error:  # one submission never stops the others
                    failures.append(f"{one.student}, {one.assignment} was not graded: {error}")
    except UsageError as error:
        failures.append(str(error))
    if failures:
        command.log.error("%s", "\n".join(failures))
        raise NbGraderException("Not every submission was graded. The log says why.")


def _autograde_one(command: Autograde, records: Records, recorder: Recorder, one: Submission) -> None:
    if one.student in records.directory.student_id_exclude.split(","):
        return
    if not command.force and not why_stale(records, one, records.entry(one)):
        command.log.info("Skipping %s, whose score is current", one.folder)
        return
    command.log.info("Autograding %s", one.folder)
    command.notebooks = command.assignments.get(str(one.folder), [])  # for the hooks
    command.run_pre_convert_hook()
    sources, assignment = stamps.stamp_sources(records, one), Assignment(records.course, one.assignment)
    records.require([one.assignment])
    work, execute = assignment.read(one), command.config.Execute.get("enabled", True)
    if execute:  # or else `opbook grade` would keep the zeros
        sources = replace(sources, run=stamps.digest_of(assignment, work))
    recorder.record(one, _scored(assignment, work, execute), sources)
    command.run_post_convert_hook()


def _scored(assignment: Assignment, work: Work, execute: bool) -> NotebookNode:
    done = Run()
    if execute:
        if assignment.course.sandbox:
            assignment.course.sandbox.kind()
        done = run(assignment.job(work))
    else:  # --no-execute
        for task in assignment.tasks:
            done.fail(task.id, "not-run", "The notebook was not run, so it earns no points")
    return assignment.score(work, done)
