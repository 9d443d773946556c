"""End-to-end tests: they install a build and run its commands as a user would.

    /usr/bin/python3 -m pytest tests/e2e --build build -n 6 --dist loadgroup

harness/ starts and watches jobs, ranks/ runs inside them, programs/ holds real MPI and PMI clients,
and schedulers/ starts batch systems or stands in for them.
"""

import functools
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import libraries, pmix, sanitizers
from harness.cases import Cases
from harness.cluster import ALL_NODES, Cluster, ClusterLauncher
from harness.launcher import Launcher
from harness.needs import require
from harness.runtime import preloading
from harness.site import SharedCluster, Site
from harness.streams import Streams

SCRATCH_VARIABLE = "VOLLEY_TEST_SCRATCH"
LAYOUTS = {
    "one-node": [],
    "tree": ["-launcher", "fork", "-hosts", "a,b,c,d", "--fanout", "2"],
}


def pytest_addoption(parser):
    parser.addoption("--build", default="build", help="the build directory to test")


def pytest_sessionstart(session):
    """Install once, for all workers, where the cluster's users can read it."""
    config = session.config
    if hasattr(config, "workerinput"):
        return
    scratch = Path(os.environ[SCRATCH_VARIABLE])
    command = ["make", "-C", config.getoption("build"), "install", f"prefix={scratch}/volley"]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        raise pytest.UsageError(f"cannot install the build (see --build):\n{result.stderr}")
    # They find the library by a relative path.
    (scratch / "volley/tests/mpi").mkdir(parents=True)
    for program in Path(config.getoption("build"), "tests/mpi").glob("cases*"):
        if not program.suffix:
            shutil.copy(program, scratch / "volley/tests/mpi")
    (scratch / "volley/tests/fabric").mkdir()
    for name in "client", "libfabric.so.1":
        for built in Path(config.getoption("build"), "tests/fabric").glob(name):
            shutil.copy(built, scratch / "volley/tests/fabric")


def pytest_configure(config):
    os.umask(0o022)
    if not hasattr(config, "workerinput"):
        # Not under TMPDIR: only directories in /tmp can be shared with the cluster's nodes.
        scratch = tempfile.mkdtemp(prefix="volley-tests-", dir="/tmp")
        os.chmod(scratch, 0o755)
        os.environ[SCRATCH_VARIABLE] = scratch
        config.add_cleanup(lambda: shutil.rmtree(scratch, ignore_errors=True))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    """Skip a test that has failed because its job needs a part that the build has left out."""
    report = (yield).get_result()
    if not report.failed or call.when != "call" or os.environ.get("CI") == "true":
        return
    launchers = [value for value in item.funcargs.values() if isinstance(value, Launcher)]
    said = [job.err for launcher in launchers for job in launcher.jobs]
    lacking = re.search(r"this Volley was built without \w+", "".join([*said, str(call.excinfo)]))
    if lacking:
        report.outcome = "skipped"
        report.longrepr = (*item.location[:2], lacking[0])


@pytest.fixture(scope="session")
def scratch():
    return Path(os.environ[SCRATCH_VARIABLE])


@pytest.fixture(scope="session")
def build(pytestconfig):
    """The build directory."""
    return Path(pytestconfig.getoption("build")).resolve()


@pytest.fixture(scope="session")
def prefix(scratch):
    """The installed tree."""
    return scratch / "volley"


@pytest.fixture(scope="session")
def with_munge(prefix):
    """Without munge a job runs all the same, so no message would tell that a test needs it."""
    info = subprocess.check_output([prefix / "bin/mpiexec", "-info"], text=True)
    require(re.search("Built with:.* munge", info), "needs a build with munge")


@pytest.fixture(scope="session")
def compiled(scratch, prefix):
    """compiled(library, name) is the path of programs/NAME.c or .cpp, built with that library."""
    directory = Path(tempfile.mkdtemp(prefix="programs-", dir=scratch))
    directory.chmod(0o755)
    return functools.cache(functools.partial(libraries.compile_program, directory, prefix))


@pytest.fixture(scope="session")
def embedded(prefix):
    """mpiexec's options to run a program of another library on ours."""
    return ["--embedded-mpi", *preloading(prefix)]


@pytest.fixture
def stuck(compiled):
    """programs/stuck.c on our own library."""
    return compiled("volley", "stuck")


@pytest.fixture
def home(scratch):
    """The test's own directory. Each job gets one below it, so `..` leads a rank here."""
    directory = Path(tempfile.mkdtemp(prefix="test-", dir=scratch))
    directory.chmod(0o755)
    yield directory
    shutil.rmtree(directory, ignore_errors=True)


@pytest.fixture
def copy_prefix(prefix, home):
    """copy_prefix(name) is a copy of the installed tree, which the test may damage."""
    return lambda name: shutil.copytree(prefix, home / name, symlinks=True)


@pytest.fixture
def sanitizer_settings(home):
    """Variables that send sanitizer reports to files. A report fails the test."""
    directory = home / "sanitizers"
    yield sanitizers.log_to(directory)
    reports = sanitizers.reports(directory)
    if reports:
        pytest.fail("\n".join(reports), pytrace=False)


@pytest.fixture
def mpiexec(prefix, home, sanitizer_settings):
    """Starts jobs with no options but the test's own."""
    launcher = Launcher(prefix / "bin/mpiexec", home, sanitizer_settings)
    yield launcher
    launcher.close()


@pytest.fixture
def cases(mpiexec, prefix):
    return Cases(mpiexec, prefix)


@pytest.fixture(params=LAYOUTS)
def launch(request, mpiexec):
    """Runs the test twice: on one node, and on four fake nodes in a tree."""
    mpiexec.command += LAYOUTS[request.param]
    return mpiexec


@pytest.fixture
def fake_nodes(mpiexec):
    """Starts jobs whose hosts are only names."""
    mpiexec.command += ["-launcher", "fork"]
    return mpiexec


@pytest.fixture(params=pmix.VERSIONS)
def libpmix(request, mpiexec, compiled):
    """Runs the test with each libpmix, as the server and in the client of ranks/pmix.py."""
    pmix.use(mpiexec, compiled, request.param)
    return request.param


@pytest.fixture
def cluster(request, scratch, home, sanitizer_settings):
    """A login node and four others with real sshd; parametrize it indirectly for more."""
    cluster = Cluster(home / "cluster", share=scratch)
    try:
        cluster.up(getattr(request, "param", 4), sanitizer_settings)
        yield cluster
    finally:
        cluster.down()


@pytest.fixture
def remote(cluster, prefix, home, sanitizer_settings):
    """Starts jobs as alice on the cluster's login node."""
    launcher = ClusterLauncher(cluster, prefix / "bin/mpiexec", home, sanitizer_settings)
    yield launcher
    launcher.close()


@pytest.fixture(params=["one-node", "ssh"])
def anywhere(request):
    """Runs the test twice: on this machine, and on the cluster's four nodes in a tree."""
    if request.param == "one-node":
        return request.getfixturevalue("mpiexec")
    launcher = request.getfixturevalue("remote")
    launcher.command += [*ALL_NODES, "--fanout", "2"]
    return launcher


@pytest.fixture(scope="session")
def shared_cluster(scratch):
    directory = Path(tempfile.mkdtemp(prefix="site-", dir=scratch))
    directory.chmod(0o755)
    cluster = SharedCluster(directory, share=scratch)
    yield cluster
    cluster.down()


@pytest.fixture
def site(shared_cluster, prefix, home, sanitizer_settings):
    """Starts jobs as alice on a cluster of four nodes with real Slurm and munge."""
    shared_cluster.prepare(sanitizer_settings)
    launcher = Site(shared_cluster, prefix / "bin/mpiexec", home, sanitizer_settings)
    yield launcher
    launcher.close()


@pytest.fixture(params=["salloc", "sbatch"])
def allocate(request, site):
    """Runs the test twice: allocate(*options) is site.salloc, and then site.sbatch."""
    return getattr(site, request.param)


@pytest.fixture
def streams():
    """Pipes, terminals and files that are closed after the test."""
    with Streams() as opened:
        yield opened
