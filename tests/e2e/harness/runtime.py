"""How the embedded runtime was compiled, which its programs have to match."""

import platform
import re
import subprocess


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
