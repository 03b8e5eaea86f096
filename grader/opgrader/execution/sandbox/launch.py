"""`python launch.py POLICY COMMAND...` runs a command under a policy, and leaves none of its processes behind.

It is run as a file, since importing opgrader would take most of a second.
"""

import contextlib
import ctypes
import errno
import json
import os
import signal
import socket
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

_SET_PDEATHSIG, _SET_CHILD_SUBREAPER = 1, 36
_CAPABILITY_VERSION = 0x20080522
_TRUNCATE_ABI = 3

# Landlock does not cover these. They do nothing and say that all went well, since copying a file calls them.
_IGNORED = (
    *("chmod", "fchmod", "fchmodat", "fchmodat2", "chown", "fchown", "lchown", "fchownat"),
    *("utime", "utimes", "futimesat", "utimensat"),
    *("setxattr", "lsetxattr", "fsetxattr", "removexattr", "lremovexattr", "fremovexattr"),
    *("setsid", "setpgid"),  # so that one signal to the group ends every process
)
_REFUSED = (
    *("connect", "io_uring_setup", "unshare", "add_key", "request_key", "keyctl"),
    *("shmget", "shmat", "shmctl", "msgget", "msgsnd", "msgrcv", "msgctl", "semget", "semctl", "mq_open"),
)
# From Linux 6.6 on, calls have one number on every architecture. An older libseccomp lacks these names.
_NEWER = {"fchmodat2": 452, "setxattrat": 463, "removexattrat": 466, "file_setattr": 469}


def main(policy: dict[str, Any], command: list[str]) -> NoReturn:
    if os.getpgrp() != os.getpid():
        sys.exit("the sandbox must be started in a session of its own")
    libc = ctypes.CDLL(None, use_errno=True)
    signal.signal(signal.SIGTERM, lambda *_: os.killpg(0, signal.SIGKILL))
    libc.prctl(_SET_PDEATHSIG, signal.SIGTERM, 0, 0, 0)
    libc.prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # an orphan still counts against the limits
    if not (child := os.fork()):
        _limit(policy["file_bytes"])
        if "landlock" in policy:
            _drop_capabilities(libc)
            calls = _call_filter()
            _landlock(**policy["landlock"])
            calls.load()
        os.environ.pop("JPY_PARENT_PID", None)  # ipykernel would take a new namespace for its parent's death
        os.execv(command[0], command)
    while (ended := os.wait())[0] != child:
        pass
    sys.exit(int(ended[1] != 0))


def _limit(file_bytes: int) -> None:
    import resource

    for kind, most in ((resource.RLIMIT_FSIZE, file_bytes), (resource.RLIMIT_CORE, 0)):
        with contextlib.suppress(ValueError):  # it is lower already
            resource.setrlimit(kind, (most, most))
    with contextlib.suppress(OSError):  # if the machine runs out of memory, this goes first
        Path("/proc/self/oom_score_adj").write_text("1000")


def _drop_capabilities(libc: ctypes.CDLL) -> None:
    if libc.capset((ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()):
        raise OSError(ctypes.get_errno(), "capabilities cannot be dropped")


def _landlock(readable: list[str], hidden: list[str], nodes: list[str], scratch: str) -> None:
    from py_landlock import AccessFs, Landlock

    rules = Landlock(strict=False)
    if rules.abi_version < _TRUNCATE_ABI:
        sys.exit("it needs Linux 6.2 or newer")
    read = AccessFs.READ_FILE | AccessFs.EXECUTE
    for path, whole in _around({Path(path).resolve() for path in readable}, set(map(Path, hidden))):
        rules.add_path_rule(path, access=AccessFs(read * whole | AccessFs.READ_DIR * path.is_dir()))
    plain = (f"/dev/{name}" for name in ("null", "zero", "full", "random", "urandom"))
    rules.add_path_rule(*plain, *nodes, access=AccessFs.READ_FILE | AccessFs.WRITE_FILE | AccessFs.IOCTL_DEV)
    rules.allow_read("/proc")
    if nodes:  # CUDA does not start unless it can name its threads there
        rules.add_path_rule("/proc", access=AccessFs.WRITE_FILE | AccessFs.TRUNCATE)
    rules.add_path_rule(scratch, access=~(AccessFs.MAKE_CHAR | AccessFs.MAKE_BLOCK))
    rules.apply()


def _around(paths: set[Path], hidden: set[Path]) -> Iterator[tuple[Path, bool]]:
    """Landlock can only allow. So a folder with something hidden in it can be listed, and the rest is allowed whole."""
    for path in paths - hidden:
        whole = not any(path in one.parents for one in hidden)
        yield path, whole
        if not whole:
            yield from _around({inner for inner in path.iterdir() if not inner.is_symlink()}, hidden)


def _call_filter() -> Any:
    import pyseccomp as seccomp

    calls, refuse = seccomp.SyscallFilter(seccomp.ALLOW), seccomp.ERRNO(errno.EACCES)
    for name in dict.fromkeys((*_IGNORED, *_NEWER)):
        calls.add_rule(seccomp.ERRNO(0), _NEWER.get(name, name))
    for name in _REFUSED:
        calls.add_rule(refuse, name)
    # Jupyter needs only to listen on a Unix socket. A datagram needs no `connect` to reach another.
    unsupported = seccomp.ERRNO(errno.EOPNOTSUPP)  # ZeroMQ aborts on any other error when it lists the interfaces
    calls.add_rule(unsupported, "socket", seccomp.Arg(0, seccomp.NE, socket.AF_UNIX))
    for name in ("socket", "socketpair"):
        for kind in (socket.SOCK_DGRAM, socket.SOCK_RAW):
            calls.add_rule(unsupported, name, seccomp.Arg(1, seccomp.MASKED_EQ, 0xF, kind))
    return calls


if __name__ == "__main__":
    main(json.loads(sys.argv[1]), sys.argv[2:])
