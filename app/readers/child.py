"""The child process: confines itself, then parses one job after another until its input closes."""

import contextlib
import ctypes
import os
import resource
import signal
import sys
from pathlib import Path

from app.readers import wire
from app.readers.document import Document, Unreadable
from app.readers.formats.dispatch import parse

_PR_SET_PDEATHSIG = 1
_LIBXML_NO_MEMORY = 2


def main(parent_id: int, memory_bytes: int, seconds: float) -> None:
    _confine(memory_bytes)
    if os.getppid() != parent_id:  # it died before the kernel was asked to watch it
        return
    # Whatever a library prints must not be taken for an answer.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    while received := wire.read_job(sys.stdin.buffer):
        # The parent keeps the deadline. This ends an orphan where the kernel does not watch the parent.
        signal.setitimer(signal.ITIMER_REAL, 2 * seconds)
        answers.write(wire.encode_outcome(_outcome_of(*received)))
        answers.flush()
        signal.setitimer(signal.ITIMER_REAL, 0)


def _confine(memory_bytes: int) -> None:
    os.nice(10)
    # Ctrl-C and systemd signal the whole group. The parent decides when work stops.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a dump would leave the family's file on disk
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (memory_bytes, memory_bytes))
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        # On a host that runs out of memory first, the kernel should end this process and not the bot.
        with contextlib.suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")


def _outcome_of(job: wire.Job, data: bytes) -> Document | Unreadable:
    try:
        return parse(job, data)
    except Unreadable as refusal:
        return refusal
    except Exception as error:
        if _is_out_of_memory(error):
            os._exit(wire.OUT_OF_MEMORY_EXIT)
        # Parsers raise anything at all on broken input, and their messages quote it.
        return Unreadable("damaged", type(error).__name__)


def _is_out_of_memory(error: Exception) -> bool:
    if type(error).__name__ == "XMLSyntaxError":  # by name, so that a photo need not load lxml
        return getattr(error, "code", None) == _LIBXML_NO_MEMORY
    return isinstance(error, MemoryError)


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]))
