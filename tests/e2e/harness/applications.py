"""Runs an application of bench/applications.py on its own library and on ours."""

import math
import re
import shutil
from pathlib import Path

import pytest
from applications import APPLICATIONS, ENVIRONMENT, OWN_LAUNCHERS

from .launcher import Launcher
from .libraries import SHARED_MEMORY
from .needs import require

SECONDS = 100

# The loader then writes a file for each process, which names each library that it starts.
LOADER_LOG = ["-genv", "LD_DEBUG", "files", "-genv", "LD_DEBUG_OUTPUT", "loader"]
C_LIBRARY = r"calling init: (.*/libmpi(?:ch)?\.so[.\d]*)$"


def results(launcher, application, ranks, options):
    job = launcher.new_job()
    application.prepare(job.home, ranks, application.size)
    for path in job.home, *job.home.rglob("*"):
        path.chmod(0o777)  # for the cluster's user
    launcher.run(ranks, *application.words(application.size), options=options, job=job)
    assert job.wait(SECONDS) == 0
    return job, application.numbers(application.results, job.home, job.out)


def own_results(application, ranks, home):
    """On one node, since Debian's MPICH often hangs on several."""
    if application.launcher == "hydra4":
        ranks = 2  # more take minutes on two cores, since they spin
    home.mkdir()
    mpiexec, *options = OWN_LAUNCHERS[application.launcher]
    launcher = Launcher(mpiexec, home, {**ENVIRONMENT, **SHARED_MEMORY})
    try:
        return results(launcher, application, ranks, options)[1]
    finally:
        launcher.close()


def check_application(name, launcher, ranks, prefix):
    application = APPLICATIONS[name]
    program = application.words(application.size)[0]
    require(shutil.which(program), f"needs {program}; run scripts/check-applications")
    expected = own_results(application, ranks, launcher.home / "own")
    assert expected and all(map(math.isfinite, expected))

    launcher.env.update(ENVIRONMENT)
    job, found = results(launcher, application, ranks, LOADER_LOG)
    assert found == pytest.approx(expected, rel=application.tolerance)
    assert job.messages() == []
    logs = [path.read_text() for path in job.home.glob("loader.*")]
    loaded = [Path(path) for log in logs for path in re.findall(C_LIBRARY, log, re.MULTILINE)]
    assert len(loaded) >= ranks
    assert {path.parent.resolve() for path in loaded} == {prefix / "lib/volley"}
