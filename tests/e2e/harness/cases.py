"""Runs the cases of tests/mpi on the embedded runtime."""

import pytest

from . import fabric
from .case_sources import summary

ABIS = {"standard": "cases", "mpich": "cases_mpich", "ompi": "cases_ompi"}
THROUGH_PMIX = ["env", "-u", "PMI_FD"]  # under our mpiexec, which offers both
NO_PTRACE = {"MPIR_CVAR_SHM_DIRECT_COPY": "0"}
RENDEZVOUS = {f"MPIR_CVAR_{name}_EAGER_LIMIT": "0" for name in ["SHM", "TCP", "OFI"]}

each_transport = pytest.mark.parametrize("layout", ["shm", "tcp", "ofi"])


def spread(layout, size):
    """mpiexec's options for ranks that share memory, that all use TCP, or that do both. With "ofi"
    they all use libfabric."""
    if layout == "ofi":
        return [*spread("tcp", size), *fabric.options(fabric.USUAL)]
    hosts = {"shm": [], "tcp": range(size), "mixed": range(2)}[layout]
    return ["-launcher", "fork", "-hosts", ",".join(f"n{i}" for i in hosts)] if hosts else []


class Cases:
    def __init__(self, launcher, prefix, name="cases"):
        self.launcher = launcher
        self.prefix = prefix
        self.name = name

    def program(self, abi="standard"):
        return self.prefix / "tests/mpi" / ABIS[abi].replace("cases", self.name)

    def start(self, size, *arguments, abi="standard", layout="shm", options=(), **how):
        return self.launcher.run(size, self.program(abi), *arguments,
                                 options=[*spread(layout, size), *options], **how)

    def bare(self, size, name, *argument, **how):
        return self.start(size, "--bare", name, *argument, **how)

    def check(self, size, *names, **how):
        job = self.start(size, *names, **how)
        assert job.wait(100) == 0
        threads = "VOLLEY_TEST_THREADS" in (how.get("env") or {})
        assert job.out == summary(size, *names, abi=how.get("abi", "standard"), threads=threads)
        assert job.err == ""
