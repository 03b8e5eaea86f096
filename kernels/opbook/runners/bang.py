"""The runner of BANG C answers."""

from opbook.devices.bang.language import BANG_C
from opbook.runners.launcher import LauncherRunner

launcher = LauncherRunner(lambda session, *_: BANG_C.tally(session))
