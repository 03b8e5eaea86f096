"""Runs `python -m MODULE` in a process of its own.

On Linux it is forked from one that has done the imports, which saves seconds a command.
"""

import atexit
import gc
import json
import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

_IMPORTED = ["torch", "nbgrader.apps", "opgrader.cli", "opgrader.teaching.course.grade", "opgrader.plugin"]
_SECONDS = 900


def run_afresh(module, *arguments, cwd=None):
    command = [sys.executable, "-m", module, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", timeout=_SECONDS)


def run(module, *arguments, cwd=None):
    if sys.platform != "linux":
        return run_afresh(module, *arguments, cwd=cwd)
    (context := multiprocessing.get_context("forkserver")).set_forkserver_preload(_IMPORTED)
    command = [module, *map(str, arguments)]
    with tempfile.TemporaryDirectory() as folder:
        outputs = Path(folder, "stdout"), Path(folder, "stderr")
        process = context.Process(target=_as_main, args=(command, cwd or Path.cwd(), dict(os.environ), outputs))
        process.start()
        try:
            process.join(_SECONDS)
            assert process.exitcode is not None, f"{command} did not end"
        finally:
            process.kill()
        return subprocess.CompletedProcess(command, process.exitcode, *(path.read_text("utf-8") for path in outputs))


def _as_main(command, cwd, environment, outputs):
    gc.freeze()  # or each collection would walk, and so copy, all that was inherited
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    sys.path.remove(str(Path(__file__).parent))
    sys.argv = command
    try:
        runpy.run_module(command[0], run_name="__main__", alter_sys=True)
    finally:
        atexit._run_exitfuncs()  # multiprocessing would skip them


def opbook(*arguments, cwd=None):
    return run("opgrader", *arguments, cwd=cwd)


def opbook_json(*arguments, exits):
    done = opbook(*arguments, "--json")
    assert done.returncode == exits, done.stderr
    return json.loads(done.stdout)
