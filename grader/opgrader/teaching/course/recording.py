"""Has nbgrader store a scored notebook: in autograded/, in the gradebook, and as a feedback page."""

import shutil
from pathlib import Path
from typing import Any

from nbconvert.exporters import NotebookExporter
from nbformat import NotebookNode
from nbgrader.api import Gradebook
from nbgrader.converters import Autograde, GenerateFeedback
from nbgrader.converters.base import BaseConverter
from nbgrader.preprocessors import AssignLatePenalties, CheckCellMetadata, SaveAutoGrades
from traitlets import Any as AnyTrait
from traitlets.config import Config

from opgrader.teaching.course.converters import convert
from opgrader.teaching.course.submission import Submission

STEPS = [SaveAutoGrades, AssignLatePenalties, CheckCellMetadata]
_FOR_THE_EXCHANGE = ("timestamp.txt", "submission_secret.txt")  # by these, feedback finds its way back


def record(root: Path, config: Config, one: Submission, scored: NotebookNode, new_scores: bool) -> None:
    """Saving the same scores again would have Formgrader ask for each manual score to be reviewed."""
    work, steps = [(one.student, one.assignment)], STEPS if new_scores else [AssignLatePenalties]
    traits = {"submission": one, "scored": scored, "exporter_class": _Scored, "preprocessors": steps}
    convert(_Store, root, config, work, **traits)
    convert(GenerateFeedback, root, config, work)


class _Scored(NotebookExporter):
    def from_filename(self, filename: str, resources: Any = None, **options: Any) -> Any:
        return self.from_notebook_node(self.parent.scored, resources, **options)  # type: ignore[union-attr]


class _Store(Autograde):
    """Autograde itself would copy each of a student's files, following links, and make a second pass."""

    submission, scored = AnyTrait(), AnyTrait()
    convert_single_notebook = BaseConverter.convert_single_notebook

    def init_assignment(self, assignment_id: str, student_id: str) -> None:
        with Gradebook(self.coursedir.db_url, self.coursedir.course_id) as gradebook:
            (gradebook.update_or_create_student if self.create_student else gradebook.find_student)(student_id)
            gradebook.update_or_create_submission(assignment_id, student_id, timestamp=self.submission.timestamp())
        (stored := Path(self._format_dest(assignment_id, student_id))).mkdir(parents=True, exist_ok=True)
        for name in _FOR_THE_EXCHANGE:
            if self.submission.holds(path := self.submission.folder / name):
                shutil.copyfile(path, stored / name)
