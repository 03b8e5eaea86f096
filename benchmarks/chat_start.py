"""Times `opbook chat --prompt` with an empty kernel cache, and then again. The model is downloaded beforehand."""

import os
import subprocess
import sys
import tempfile
import time

from opbook import open_checkpoint
from opbook.core import cache
from opgrader.commands.chat import SMALL_MODEL

COMMAND = [sys.executable, "-m", "opgrader", "chat", "--prompt", "Hello!", "--max-new-tokens", "1"]


def seconds(folder: str) -> tuple[float, float]:
    """By the clock, and of CPU time."""
    start, before = time.perf_counter(), os.times()
    subprocess.run(COMMAND, env=os.environ | {cache.VARIABLE: folder}, check=True, capture_output=True)
    after = os.times()
    used = after.children_user + after.children_system - before.children_user - before.children_system
    return time.perf_counter() - start, used


def main() -> None:
    open_checkpoint(SMALL_MODEL)
    with tempfile.TemporaryDirectory() as folder:
        starts = seconds(folder), seconds(folder)
    for name, first, second in zip(("Clock", "CPU time"), *starts, strict=True):
        print(f"{name}: first start {first:.1f} s, second {second:.1f} s, ratio {second / first:.2f}")


if __name__ == "__main__":
    main()
