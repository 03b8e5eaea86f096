"""Line annotations, as GitHub's workflow commands."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from opgrader.teaching.pulls.outcome import Outcome, device_name, plain


def annotations(outcome: Outcome) -> Iterator[str]:
    """GitHub shows ten of each level, so what costs points comes first, and each reason to ignore comes once."""
    if outcome.verdict == "nothing":
        yield f"::notice title=opbook::{_escaped(outcome.headline)}"
    for path, why in outcome.problems.items():
        line = re.search(r"marker on line (\d+)\. Resolve|: line (\d+) column \d+ \(char", why)
        yield _command("error", path, int(line[1] or line[2]) if line else 1, "Could not be graded", why)
    for one, finding, (path, number) in outcome.findings():
        title = f"{one.result.id} on {device_name(one.result.device)}: {finding.kind}"
        yield _command("error" if one.counts else "notice", path, number, title, finding.to_json()["message"])
    for reason, (path, *others) in outcome.ignored_by_reason().items():
        yield _command("warning", path, 1, "Ignored" + f", with {len(others)} more" * bool(others), reason)


def _command(level: str, path: PurePosixPath, line: int, title: str, message: str) -> str:
    return f"::{level} file={_property(path)},line={line},title={_property(title)}::{_escaped(message)}"


def _escaped(text: object) -> str:
    return plain(text).replace("%", "%25")


def _property(text: object) -> str:
    return _escaped(text).replace(":", "%3A").replace(",", "%2C")
