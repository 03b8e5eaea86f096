"""Has nbgrader's Validate button run `opbook check` on opbook's notebooks.

nbgrader's own way would run the demonstrations, allow a cell 30 s, and give up at a crash or a copied cell.
"""

import asyncio
import json
import subprocess
import sys
from html import escape
from pathlib import Path
from typing import Any

from jupyter_server.serverapp import ServerApp
from jupyter_server.utils import url_path_join
from nbgrader.server_extensions.validate_assignment.handlers import ValidateAssignmentHandler
from tornado import routing, web

from opgrader.errors import UsageError
from opgrader.notebooks.files import read_notebook
from opgrader.student.check_file import assignment_of


def validate(path: Path) -> dict[str, Any] | None:
    """A notebook's verdicts, in the form that nbgrader's dialog shows. None if the notebook is not opbook's."""
    try:
        if not assignment_of(read_notebook(path)):
            return None
    except UsageError as error:
        return {"success": False, "value": escape(str(error))}
    # -P, or a student's file in the server's folder could take the place of a library.
    command = [sys.executable, "-P", "-m", "opgrader", "check", str(path), "--json"]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace")
    if not done.stdout:
        return {"success": False, "value": escape(done.stderr)}
    failed = [_failure(task) for task in json.loads(done.stdout)["tasks"] if task["status"] != "pass"]
    return {"success": True, "value": {"failed": failed} if failed else {}}


def _failure(task: dict[str, Any]) -> dict[str, str]:
    lines = [f"{task['status'].upper()} {task['id']}   {task['points']:g} of {task['max_points']:g} points"]
    if task["status"] != "unanswered":
        for finding in task["findings"]:
            place = f" (line {finding['line']})" if finding["line"] else ""
            lines.append(f"{finding['kind']}: {finding['message']}{place}")
    text = "\n".join(lines)
    html = f'<span style="white-space:pre-wrap">{escape(text)}</span>'
    return {"source": f'check("{task["id"]}")', "error": html, "raw_error": text}


class Handler(ValidateAssignmentHandler):
    @web.authenticated
    async def post(self) -> None:
        name = self.get_argument("path", None) or self.get_json_body()["path"]
        root = Path(self.root_dir).resolve()
        inside = (path := (root / name).resolve()).is_relative_to(root)
        # In a thread, so that the student can go on working.
        outcome = await asyncio.to_thread(validate, path) if inside else None
        self.finish(json.dumps(outcome or self.validate_notebook(name)))


def take_over_the_button(server: ServerApp) -> None:
    route = routing.PathMatches(url_path_join(server.base_url, "assignments/validate"))
    # Ahead of nbgrader's route, whichever of the two was loaded first.
    server.web_app.default_router.rules.insert(0, routing.Rule(route, Handler))
