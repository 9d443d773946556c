"""Real applications, which are too slow for every change. scripts/check-applications runs them.

They have the options, the fixtures and the harness of the end-to-end tests.
"""

import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path += [str(TESTS), str(TESTS / "e2e")]

from e2e.conftest import *  # noqa: E402, F401, F403
