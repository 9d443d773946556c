"""What a test needs from the machine. A user may lack it; CI may not."""

import os

import pytest

NOBODY = 65534  # another user, whom a test that runs as root can become

# Tests that keep every core busy take turns.
heavy = pytest.mark.xdist_group("heavy")


def require(condition, reason):
    if condition:
        return
    if os.environ.get("CI") == "true":
        pytest.fail(f"cannot be skipped in CI: {reason}", pytrace=False)
    pytest.skip(reason)


def require_root():
    require(os.geteuid() == 0, "needs root")
