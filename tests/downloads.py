"""LMS downloads, and shortcuts, for the tests of collect and export."""

import io
import sys
import zipfile
from contextlib import redirect_stderr, redirect_stdout
from subprocess import CompletedProcess
from unittest import mock

import nbformat
import pytest
from nbgrader.api import Gradebook

from opgrader import catalog, cli
from opgrader.notebooks import lessons

A = "1-runtime"
SOLVED, BLANK = (nbformat.writes(notebook).encode() for notebook in (catalog.solved(A), lessons.blank(A)))
WORKSHEET = (
    '\ufeffIdentifier,"Full name","Email address",Status,Grade,"Maximum Grade","Grade can be changed",'
    '"Last modified (submission)","Last modified (grade)","Feedback comments"\n'
)


def gradebook(course):
    return Gradebook(f"sqlite:///{course / 'gradebook.db'}")


def configure(course, *lines):
    with (course / "nbgrader_config.py").open("a", encoding="utf-8") as file:
        file.write("\n".join(["", *lines, ""]))


def command(*arguments):
    """As `opbook`, but in this process, which saves seconds of imports each time."""
    out, errors = io.StringIO(), io.StringIO()
    argv = mock.patch.object(sys, "argv", ["opbook", *map(str, arguments)])
    with argv, redirect_stdout(out), redirect_stderr(errors), pytest.raises(SystemExit) as ended:
        cli.main()
    return CompletedProcess(arguments, ended.value.code, out.getvalue(), errors.getvalue())


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def collect(course, files, *options, times=None):
    (download := course.parent / "download.zip").write_bytes(files if isinstance(files, bytes) else zipped(files))
    if times:
        (table := course.parent / "times.csv").write_bytes(times.encode())
        options = (*options, "--times", table)
    return command("collect", course, download, "--assignment", A, *options)
