import json
import subprocess
import sys


def run(module, *arguments, cwd=None):
    command = [sys.executable, "-m", module, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", timeout=900)


def opbook(*arguments, cwd=None):
    return run("opgrader", *arguments, cwd=cwd)


def opbook_json(*arguments, exits):
    done = opbook(*arguments, "--json")
    assert done.returncode == exits, done.stderr
    return json.loads(done.stdout)
