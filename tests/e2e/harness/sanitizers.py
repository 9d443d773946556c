"""Collects sanitizer reports in files, since a proxy's stderr may lead nowhere."""

import re

# A process that is killed during its leak check leaves a log that reports no fault.
FAULT = re.compile(r"ERROR: \w+Sanitizer|runtime error:|CHECK failed")


def log_to(directory):
    """Make the directory; return the variables that send any user's reports to it."""
    directory.mkdir()
    directory.chmod(0o1777)
    return {"ASAN_OPTIONS": f"log_path={directory}/report:handle_abort=1",
            "UBSAN_OPTIONS": f"log_path={directory}/report:print_stacktrace=1"}


def reports(directory):
    logs = (path.read_text(errors="replace") for path in directory.iterdir())
    return [log for log in logs if FAULT.search(log)]
