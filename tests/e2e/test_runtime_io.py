"""What files need beyond their chapter: a death, a real full disk, and the control variables."""

import subprocess

import pytest

from harness.cases import each_transport
from harness.needs import require


@each_transport
def test_a_killed_job_leaves_only_its_file(cases, home, layout):
    folder = home / "files"
    folder.mkdir()
    job = cases.bare(3, "is_killed_with_a_shared_pointer", folder / "log", layout=layout)
    assert job.wait() == 137
    assert [(path.name, path.read_text()) for path in folder.iterdir()] == [("log", "xxx")]


@each_transport
def test_a_job_ends_with_a_file_still_open(cases, home, layout):
    job = cases.bare(3, "forgets_to_close_a_file", home / "log", layout=layout)
    assert job.wait() == 0
    assert job.err == ""
    assert (home / "log").read_text() == "xxx"


@each_transport
def test_a_disk_that_fills_up_in_a_write(cases, home, layout):
    unshare = ["unshare", "--map-root-user", "--mount"]
    require(subprocess.run([*unshare, "true"]).returncode == 0, "needs mount namespaces")
    disk = home / "disk"
    disk.mkdir()
    mount = 'mount -t tmpfs -o size=64k small "$0" && exec "$@"'
    cases.launcher.command[:0] = [*unshare, "sh", "-c", mount, disk]
    job = cases.bare(3, "fills_a_small_disk", disk / "data", layout=layout)
    assert job.wait() == 0
    assert job.err == ""


def test_finalize_waits_for_a_freed_write(cases, home):
    job = cases.bare(2, "forgets_a_write_that_is_under_way", home / "log")
    assert (job.wait(), job.err) == (0, "")
    assert (home / "log").read_bytes() == b"x" * 1200000


@pytest.mark.parametrize("layout, setting, syncs", [("shm", 1, 1), ("tcp", 1, 2), ("shm", 0, 0)])
def test_a_close_syncs_unless_told_not_to(cases, layout, setting, syncs):
    env = {} if setting else {"MPIR_CVAR_IO_SYNC_ON_CLOSE": "0"}
    job = cases.bare(2, "closes_a_changed_file", syncs, layout=layout, env=env)
    assert (job.wait(), job.err) == (0, "")


def test_a_tiny_buffer_changes_no_result(cases):
    cases.check(3, "sharing", "datareps", layout="mixed", env={"MPIR_CVAR_IO_BUFFER_SIZE": "777"})
