"""Waiting for things to happen, on a machine that may be very busy."""

import time

DEADLINE = 60  # Seconds. Only a test that fails waits this long.


def eventually(probe, seconds=DEADLINE):
    """Poll until probe() is true or the time is up; return its last result."""
    deadline = time.monotonic() + seconds
    pause = 0.002
    while True:
        late = time.monotonic() > deadline
        result = probe()
        if result or late:
            return result
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)


def settled(probe):
    """Wait until probe() has given the same result for half a second, and return that."""
    value, quiet = probe(), 0
    while quiet < 5:
        time.sleep(0.1)
        previous, value = value, probe()
        quiet = quiet + 1 if value == previous else 0
    return value


def allow_for_mistakes():
    """Give something that must not happen the time to happen."""
    time.sleep(0.5)
