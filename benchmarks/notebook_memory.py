"""The most memory that each solved notebook takes under Run All, with its compilers and simulators."""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import nbformat
import psutil

from opgrader import catalog
from opgrader.catalog import ASSIGNMENTS
from opgrader.notebooks import lessons


def megabytes(root: psutil.Process) -> tuple[float, float]:
    """Of its children: all that is resident, and the part that the system cannot drop and read again from a file."""
    resident = private = 0
    for process in root.children(recursive=True):
        with contextlib.suppress(OSError):
            lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
            kilobytes = {line.split(":")[0]: int(line.split()[1]) for line in lines if line.startswith("Rss")}
            resident += sum(kilobytes.values())
            private += sum(kilobytes.values()) - kilobytes.get("RssFile", 0)
    return resident * 1024 / 1e6, private * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("assignments", nargs="*", default=list(ASSIGNMENTS))
    wanted = parser.parse_args().assignments
    with tempfile.TemporaryDirectory() as folder:
        for assignment in ASSIGNMENTS:
            (path := lessons.notebook_in(Path(folder), assignment)).parent.mkdir()
            nbformat.write(catalog.solved(assignment), path)
        print(f"{'':16}{'resident MB':>12}{'not in files':>14}")
        for assignment in wanted:
            command = [sys.executable, "-c", "from nbclient.cli import main; main()"]
            # With no builds kept from before, so that the compilers count.
            cache = {"OPBOOK_CACHE": f"{folder}/cache"}
            run = subprocess.Popen(
                [*command, lessons.notebook_in(Path(folder), assignment)],
                env=os.environ | cache,
                stderr=subprocess.DEVNULL,
            )
            samples, root = [], psutil.Process(run.pid)
            while run.poll() is None:
                samples.append(megabytes(root))
                time.sleep(0.05)
            if run.returncode:
                sys.exit(f"{assignment} did not run to its end.")
            resident, private = map(max, zip(*samples, strict=True))
            print(f"{assignment:16}{resident:12.0f}{private:14.0f}", flush=True)


if __name__ == "__main__":
    main()
