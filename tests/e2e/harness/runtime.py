"""Runs the cases of tests/mpi on the embedded runtime."""

import platform
import re
import subprocess

ABIS = {"standard": "cases", "mpich": "cases_mpich"}


def spread(layout, size):
    """mpiexec's options for ranks that share memory, that all use TCP, or that do both."""
    hosts = {"shm": [], "tcp": range(size), "mixed": range(2)}[layout]
    return ["-launcher", "fork", "-hosts", ",".join(f"n{i}" for i in hosts)] if hosts else []


def ask(*command, **how):
    return subprocess.check_output(command, text=True, **how).strip()


def compiler_of(prefix):
    return ask(prefix / "bin/mpicc", "-showme:command")


def sanitizers_of(prefix):
    return " ".join(re.findall(r"-fsanitize=\S+", ask(prefix / "bin/mpicc", "-showme:link")))


def preloading(prefix, *libraries):
    """mpiexec's options to preload LIBRARIES into a program that no sanitizer was linked into.
    If our library has one, its runtime has to come first."""
    options = []
    if "address" in sanitizers_of(prefix):
        compiler = compiler_of(prefix)
        name = f"libclang_rt.asan-{platform.machine()}.so" if "clang" in compiler else "libasan.so"
        libraries = ask(compiler, f"-print-file-name={name}"), *libraries
        options = ["-genv", "LSAN_OPTIONS", "detect_leaks=0"]
    return [*options, "-genv", "LD_PRELOAD", ":".join(map(str, libraries))] if libraries else []


class Cases:
    def __init__(self, launcher, prefix):
        self.launcher = launcher
        self.prefix = prefix

    def program(self, abi="standard"):
        return self.prefix / "tests/mpi" / ABIS[abi]

    def start(self, size, *arguments, abi="standard", layout="shm", options=(), **how):
        return self.launcher.run(size, self.program(abi), *arguments,
                                 options=[*spread(layout, size), *options], **how)

    def bare(self, size, name, *argument, **how):
        return self.start(size, "--bare", name, *argument, **how)

    def check(self, size, *names, **how):
        job = self.start(size, *names, **how)
        assert job.wait(100) == 0
        assert re.fullmatch(rf"[1-9]\d* cases passed on {size} ranks\n", job.out)
        assert job.err == ""
