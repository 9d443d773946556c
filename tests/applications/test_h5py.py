"""conda-forge's parallel h5py, which is built with MPICH, on our library and two NFS clients."""

from pathlib import Path

import pytest

from harness.libraries import peer
from harness.nfs import on_mounts, run_in_guest

VERSIONS = ["v4", "v3"]


@pytest.fixture(scope="module")
def results(prefix):
    grid = [peer("h5py") / "bin/python", Path(__file__).with_name("grid.py")]
    commands = {}
    for version in VERSIONS:
        ranks = on_mounts([f"{version}-a", f"{version}-b"], *grid, "write", f"{version}.h5")
        commands[f"write-{version}"] = [prefix / "bin/mpiexec", "--embedded-mpi", *ranks]
        commands[f"check-{version}"] = [*grid, "check", f"/mnt/server/{version}.h5"]
    return run_in_guest(commands, seconds=1100)


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("version", VERSIONS)
def test_the_server_holds_what_two_clients_have_written(results, version):
    assert results[f"write-{version}"] == (0, "Volley\n")
    status, output = results[f"check-{version}"]
    assert status == 0, output
    wrong_values = dict(line.split() for line in output.splitlines())
    assert len(wrong_values) == 10
    assert set(wrong_values.values()) == {"0"}, output
