"""The command lines that other projects write for mpiexec. test_options.py has --version."""

import os
import re
import shlex
import shutil
import socket
import subprocess

import pytest

from harness.fake_ssh import destinations, fake_ssh
from harness.launcher import SUITE, write_program
from harness.libraries import PROGRAMS, SHARED_MEMORY
from harness.needs import require
from harness.runtime import ask, compiler_of, sanitizers_of

CMAKE_PROJECT = """
cmake_minimum_required(VERSION 3.10)
project(world C)
find_package(MPI REQUIRED)
add_executable(world "${SOURCE}")
target_link_libraries(world MPI::MPI_C)
enable_testing()
add_test(NAME world COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 ${MPIEXEC_PREFLAGS}
         $<TARGET_FILE:world> ${MPIEXEC_POSTFLAGS})
"""

CMAKE_PROJECT_OF_THREE_LANGUAGES = """
cmake_minimum_required(VERSION 3.10)
project(hello C CXX Fortran)
find_package(MPI 5.0 REQUIRED COMPONENTS C CXX Fortran)
if(NOT (MPI_Fortran_HAVE_F77_HEADER AND MPI_Fortran_HAVE_F90_MODULE
        AND MPI_Fortran_HAVE_F08_MODULE))
    message(FATAL_ERROR "a Fortran binding is missing")
endif()
configure_file("${EXAMPLES}/hello.c" hello.cpp COPYONLY)
add_executable(in_C "${EXAMPLES}/hello.c")
add_executable(in_CXX "${CMAKE_BINARY_DIR}/hello.cpp")
add_executable(in_Fortran "${EXAMPLES}/hello.f90")
foreach(language C CXX Fortran)
    target_link_libraries(in_${language} MPI::MPI_${language})
endforeach()
"""


def test_horovod(mpiexec, home):
    write_program(home / "guard/ssh", """#!/bin/sh
        [ "$1 $2" = "-p 2222" ] || exit 255
        for command; do :; done
        exec sh -c "$command"
    """)
    line = """-l -np 4 -ppn 2 -hosts a,b -bind-to none -map-by slot -genv NCCL_DEBUG=INFO
              -iface lo -bootstrap=ssh -bootstrap-exec-args "-p 2222"
              sh -c 'echo "$PMI_HOSTNAME $NCCL_DEBUG"'"""
    job = mpiexec.start(*shlex.split(line))
    assert job.wait() == 0
    assert job.lines() == ["[0] a INFO", "[1] a INFO", "[2] b INFO", "[3] b INFO"]
    assert job.err == ""


def test_nccl_tests(mpiexec, home):
    line = """-np 16 -H a:8,b:8 -N 8 -bind-to none -map-by slot -x NCCL_DEBUG=INFO -x LIBRARIES
              --mca pml ob1 --mca btl ^openib --allow-run-as-root
              sh -c 'echo "$PMI_RANK $PMI_HOSTNAME $NCCL_DEBUG $LIBRARIES $OMPI_MCA_btl $*"'
              all_reduce_perf -b 8 -e 128M -f 2 -g 1"""
    job = mpiexec.start(*fake_ssh(home), *shlex.split(line), env={"LIBRARIES": "/opt/nccl"})
    assert job.wait() == 0
    assert job.by_rank() == [f"{host} INFO /opt/nccl ^openib -b 8 -e 128M -f 2 -g 1"
                             for host in "a" * 8 + "b" * 8]
    assert job.err == ""
    assert destinations(home) == ["a", "b"]


def test_petsc_sees_no_sign_of_open_mpi(mpiexec):
    job = mpiexec.start("-n", 1, "printenv")
    assert job.wait() == 0
    assert "PMI_SIZE=1" in job.lines()
    assert "OMPI_COMM_WORLD_SIZE" not in job.out


@pytest.mark.parametrize("library", ["mpich4", "volley"])
def test_cmake_finds_mpiexec_and_runs_a_test_with_it(mpiexec, copy_prefix, home, library):
    require(shutil.which("cmake") and shutil.which("mpicc.mpich"), "needs cmake and mpich")
    prefix = copy_prefix("my tools")
    choices = {"mpich4": ["-DMPI_C_COMPILER=mpicc.mpich"],
               "volley": [f"-DCMAKE_C_COMPILER={compiler_of(prefix)}",
                          f"-DCMAKE_C_FLAGS={sanitizers_of(prefix)}"]}[library]
    (home / "CMakeLists.txt").write_text(CMAKE_PROJECT)
    subprocess.run(["cmake", "-S", home, "-B", home / "build", f"-DMPI_HOME={prefix}",
                    f"-DSOURCE={PROGRAMS}/world.c", *choices,
                    "-DMPIEXEC_PREFLAGS=--oversubscribe;-l", "-DMPIEXEC_POSTFLAGS=-n"], check=True)
    subprocess.run(["cmake", "--build", home / "build"], check=True)
    linked = ask("ldd", home / "build/world")
    assert (f"{prefix}/lib/libmpi_abi.so.1" in linked) == (library == "volley")
    mpiexec.command = ["ctest"]
    job = mpiexec.start("--verbose", cwd=home / "build", env=SHARED_MEMORY)
    assert job.wait() == 0
    assert f"Test command: {prefix}/bin/mpiexec ".replace("my tools", r"my\ tools") in job.out
    assert f"[1] 1 2 2 {socket.gethostname()}" in job.out


def test_cmake_finds_three_languages_in_volley_alone(mpiexec, prefix, home):
    require(shutil.which("cmake") and (prefix / "include/mpif.h").exists(),
            "needs cmake and Fortran")
    if sanitizers_of(prefix):
        pytest.skip("CMake would link each language with a sanitizer of another compiler's")
    (home / "CMakeLists.txt").write_text(CMAKE_PROJECT_OF_THREE_LANGUAGES)
    subprocess.run(["cmake", "-S", home, "-B", home / "build",
                    f"-DEXAMPLES={SUITE.parent.parent}/examples"], check=True,
                   env={**os.environ, "PATH": f"{prefix}/bin:{os.environ['PATH']}",
                        "FC": ask(prefix / "bin/mpifort", "-showme:command")})
    subprocess.run(["cmake", "--build", home / "build"], check=True)
    for language in "C", "CXX", "Fortran":
        program = home / f"build/in_{language}"
        libraries = re.findall(r"=> (\S*)/libmpi", ask("ldd", program))
        assert set(libraries) == {f"{prefix}/lib"}
        job = mpiexec.run(3, program)
        assert job.wait() == 0
        assert "The ranks add up to 3" in job.lines()
