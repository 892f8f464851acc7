"""Waiting for another process without guessing how long it takes."""

import time

PATIENCE_SECONDS = 15


def eventually(predicate, timeout=PATIENCE_SECONDS, what=None):
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    while not (value := predicate()):
        if time.monotonic() > deadline:
            raise AssertionError(f"Waited {timeout} s for {what or 'the condition'}; last saw {value!r}")
        time.sleep(0.005)
    return value
