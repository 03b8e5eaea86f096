"""What a course's nbgrader_config.py loads. `configure` is public: stored courses call it."""

from pathlib import Path

from traitlets.config import Config

from opgrader.teaching.course import nbgrader_commands
from opgrader.teaching.course.releasing import use_own_steps

__all__ = ["configure"]


def configure(config: Config, config_file: str) -> None:
    config.CourseDirectory.root = str(Path(config_file).resolve().parent)
    nbgrader_commands.take_over(config)
    use_own_steps(config)
