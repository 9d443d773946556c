"""The PMIx server itself: when it starts, whom it admits, and what it leaves behind."""

import os
import re
import signal
import socket
from pathlib import Path

import pytest

from harness.libraries import SHARED_MEMORY, lean
from harness.needs import NOBODY, require_root
from harness.pmi import completed
from harness.pmix import speak
from harness.scenes import sleepers
from harness.waiting import eventually
from ranks.pmix import SUCCESS, Pmix, server_address
from ranks.steps import gate, record, save

both_modes = pytest.mark.parametrize("options", [[], ["--pmix-eager"]], ids=["lazy", "eager"])


def connected_ranks(launch):
    """Ranks at their gate. After it, rank 0 aborts if the file `abort` exists."""
    def body(pmix):
        save("directories", os.environ["PMIX_SERVER_TMPDIR"] + "\n")
        save(f"namespace.{pmix.rank}", pmix.job)
        record("rank")
        gate()
        if pmix.rank == 0 and os.path.exists("abort"):
            pmix.ask("abort", 3, "as told")
        pmix.fence()

    return speak(launch, body).ready()


def libraries_of_machinery(job):
    maps = b"".join(process.read("maps") for process in job.machinery())
    assert b"libc.so" in maps
    return set(re.findall(r"lib(pmix|hwloc)\.so", maps.decode()))


def test_a_plain_job_loads_neither_libpmix_nor_hwloc(launch):
    assert libraries_of_machinery(sleepers(launch)) == set()


@pytest.mark.parametrize("options, loaded", [(["--pmix-eager"], {"pmix", "hwloc"}),
                                             (["-bind-to", "core"], {"hwloc"})])
def test_options_load_what_they_need(mpiexec, options, loaded):
    assert libraries_of_machinery(sleepers(mpiexec, 1, options=options)) == loaded


@both_modes
def test_another_user_is_refused_and_delays_nobody(launch, libpmix, options):
    def program(rank):
        if os.fork() == 0:
            os.setuid(NOBODY)
            os._exit(len(socket.create_connection(server_address()).recv(1)))
        assert os.wait()[1] == 0
        assert Pmix(user=NOBODY).status("init") != SUCCESS
        pmix = Pmix().start()
        pmix.fence()
        pmix.finish()

    require_root()
    assert completed(launch.py(2, program, options=options))


@both_modes
def test_silent_connections_delay_nobody(launch, libpmix, options):
    def program(rank):
        silent = [socket.create_connection(server_address()) for _ in range(100)]
        silent.pop().close()
        # The oldest are dropped, and a client is silent too until it has greeted.
        save(f"connected.{rank}", ".")
        gate(f"connected.{1 - rank}")
        pmix = Pmix().start()
        pmix.fence()
        pmix.finish()

    assert completed(launch.py(2, program, options=options))


def test_other_users_cannot_read_the_namespace(launch, libpmix):
    job = connected_ranks(launch)
    secret = re.search("[0-9a-f]{32}", job.read("namespace.0").decode())[0]
    public = [process.read("cmdline").decode() for process in job.alive()]
    public.append(Path("/proc/net/unix").read_text())
    for directory in "/dev/shm", "/tmp", launch.tmpdir:
        public += os.listdir(directory)
    assert [text for text in public if secret in text] == []
    for directory in job.read("directories").split():
        assert os.stat(directory).st_mode & 0o077 == 0
    assert completed(job.release())


@pytest.mark.parametrize("end, status", [
    (lambda job: job.release(), 0),
    (lambda job: job.release("abort").release(), 3),
    (lambda job: job.signal(signal.SIGKILL), 128 + signal.SIGKILL),
    (lambda job: job.kill_parent_of_ranks(), 1),
], ids=["success", "abort", "mpiexec-killed", "proxy-killed"])
def test_no_directory_is_left(launch, libpmix, end, status):
    job = connected_ranks(launch)
    directories = [Path(name) for name in job.read("directories").decode().split()]
    assert all(path.match("/dev/shm/volley-job.*") and path.is_dir() for path in directories)
    assert end(job).wait() == status
    assert job.survivors() == []
    assert eventually(lambda: not any(path.exists() for path in directories))


@both_modes
@pytest.mark.parametrize("library", ["ompi4", "ompi5"])
@pytest.mark.parametrize("fault", [["--pmix-library", "/absent/file"],
                                   ["-genv", "HWLOC_XMLFILE", "/absent/file"]],
                         ids=["library", "topology"])
def test_a_server_that_cannot_start_gives_no_singletons(mpiexec, compiled, library, fault, options):
    job = mpiexec.run(2, compiled(library, "world"), options=fault + options,
                      env=lean(library, SHARED_MEMORY))
    assert job.wait() == 1
    assert job.messages("/absent/file")
    assert job.out == ""
    assert job.survivors() == []
