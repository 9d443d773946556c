"""The stack of the rank that dies first."""

import json
import re
import signal
import subprocess

import pytest

from harness.cluster import ALL_NODES
from harness.inspection import inspect, stacks
from harness.launcher import write_program
from harness.libraries import PROGRAMS, lean, peer
from harness.needs import require

SOURCE = (PROGRAMS / "crash.c").read_text().splitlines()


def place(text):
    [number] = [number for number, line in enumerate(SOURCE, 1) if text in line]
    return f"crash.c:{number}"


FAULT = [f"fault at {place('the fault')}", f"crash at {place('fault(NULL)')}",
         f"main at {place('crash(argv[1])')}"]


def frames(text):
    return re.findall(r"^ *#\d+ +(.*)", text, re.MULTILINE)


def build_program(home, compiler, name, text, *flags):
    source = write_program(home / name, text, mode=0o644)
    subprocess.run([compiler, *flags, source, "-o", home / "program"], check=True)
    return home / "program"


@pytest.fixture(autouse=True)
def with_elfutils(prefix):
    require((prefix / "libexec/volley/unwinder").exists(), "needs a build with elfutils")


@pytest.fixture
def sanitizer_settings(sanitizer_settings):
    """The programs have to die of their signals, and not of a sanitizer's handler."""
    return {**sanitizer_settings,
            "ASAN_OPTIONS": sanitizer_settings["ASAN_OPTIONS"] + ":handle_segv=0:handle_abort=0"}


@pytest.fixture
def crash(compiled):
    return compiled("volley", "crash")


@pytest.mark.parametrize("library", ["volley", "mpich4", "ompi4"])
def test_a_crash_on_the_cluster_has_function_file_and_line(remote, compiled, library):
    job = remote.run(4, compiled(library, "crash"), "fault", options=[*ALL_NODES, "--fanout", 2],
                     env=lean(library))
    assert job.wait() == 128 + signal.SIGSEGV
    assert job.messages(r"rank 1 on \S+ was killed by SIGSEGV .*; that ended 3 other ranks")
    assert frames(job.err.partition("\n  rank 1 at its SIGSEGV:\n")[2]) == FAULT
    assert job.survivors() == []


@pytest.mark.parametrize("way, number, expected", [
    ("abort", signal.SIGABRT, f"crash at {place('abort();')}"),
    ("overflow", signal.SIGSEGV, f"overflow at {place('depth + 1')}, recursively"),
    ("thread", signal.SIGSEGV, FAULT[0]),
])
def test_other_ways_to_crash(mpiexec, crash, way, number, expected):
    job = mpiexec.run(2, crash, way)
    assert job.wait() == 128 + number
    assert expected in frames(job.err)


def test_mpiexec_hears_of_a_crash_before_its_peers_can(mpiexec, crash):
    job = mpiexec.run(2, crash, "fault", options=["--trace", "control"])
    assert job.wait() == 128 + signal.SIGSEGV
    assert job.err.index("disconnected") < job.err.index("crash stack")


def test_the_programs_own_handler_runs_and_is_left_out(mpiexec, crash):
    job = mpiexec.run(2, crash, "handler")
    assert job.wait() == 128 + signal.SIGSEGV
    assert job.err.startswith("own handler\n")
    assert frames(job.err) == FAULT


def test_under_a_wrapper_and_in_the_report(mpiexec, crash):
    job = mpiexec.sh(2, 'env stdbuf -oL "$1" fault; exit $?', crash,
                     options=["--report", "run.json"])
    assert job.wait() == 128 + signal.SIGSEGV
    assert frames(job.err) == frames(json.loads(job.read("run.json"))["stack"]) == FAULT


def test_ranks_that_crash_together_get_one_stack(launch, crash):
    job = launch.run(32, crash, "all")
    assert job.wait() == 128 + signal.SIGSEGV
    [culprit] = re.findall(r"mpiexec: rank (\d+) ", job.err)
    assert f"  rank {culprit} at its SIGSEGV:" in job.err
    assert frames(job.err) == FAULT


def test_another_thread_cannot_exit_with_0_meanwhile(mpiexec, home):
    program = build_program(home, "gcc", "late.c", """
        #include <pthread.h>
        #include <stdlib.h>
        #include <sys/stat.h>
        #include <unistd.h>
        static void *fail(void *unused) { abort(); }
        int main(void) {
            pthread_t thread;
            struct stat next;
            int fd = dup(0); /* the handler's socket will have this number */
            close(fd);
            pthread_create(&thread, NULL, fail, NULL);
            while (fstat(fd, &next) < 0 || !S_ISSOCK(next.st_mode))
                usleep(100);
            return 0;
        }""", "-pthread")
    assert mpiexec.run(1, program).wait() == 128 + signal.SIGABRT


@pytest.mark.parametrize("standard", ["c99", "gnu99"])
def test_a_program_sees_the_default_action_and_restores_it(mpiexec, home, standard):
    program = build_program(home, "gcc", "restore.c", """
        #include <signal.h>
        int main(void) {
            if (signal(SIGFPE, SIG_IGN) != SIG_DFL || signal(SIGFPE, SIG_DFL) != SIG_IGN)
                return 1;
            return raise(SIGFPE);
        }""", "-g", f"-std={standard}")
    job = mpiexec.run(1, program)
    assert job.wait() == 128 + signal.SIGFPE
    assert "main at restore.c:6" in frames(job.err)


def test_a_32_bit_program_gets_no_module(mpiexec, home):
    """Its loader would complain. With no #! line, this file is run by the shell."""
    program = write_program(home / "old", '\x7fELF\x01 2>/dev/null\necho "[$LD_PRELOAD]"\n')
    job = mpiexec.run(1, program)
    assert job.wait() == 0
    assert "crash_handler" not in job.out


def test_inlined_and_mangled_names(mpiexec, home):
    program = build_program(home, "g++", "grid.cpp", """
        static inline int load(long at) { return *(volatile int *)at; }
        namespace grid { __attribute__((noipa)) int cells(int n) { return load(n * 8) + 1; } }
        int main(int argc, char **) { return grid::cells(argc) + 1; }
        """, "-O2", "-g")
    job = mpiexec.run(1, program)
    assert job.wait() == 128 + signal.SIGSEGV
    assert frames(job.err) == ["load at grid.cpp:2", "grid::cells(int) at grid.cpp:3",
                               "main at grid.cpp:4"]


def test_a_stripped_program_gets_offsets(mpiexec, home):
    program = build_program(home, "gcc", "trap.c", "int main(void) { __builtin_trap(); }", "-s")
    job = mpiexec.run(1, program)
    assert job.wait() in (128 + signal.SIGILL, 128 + signal.SIGTRAP)
    assert re.fullmatch(r"\?\? at program\+0x\w+", frames(job.err)[0])


def test_address_sanitizer_runs_under_a_wrapper(mpiexec, home):
    program = build_program(home, "gcc", "fine.c", "int main(void) { return 7; }",
                            "-fsanitize=address")
    assert mpiexec.sh(1, '"$1"', program).wait() == 7


def test_address_sanitizer_runs_with_the_programs_own_options(mpiexec, home):
    text = 'const char *__asan_default_options(void) { return ""; } int main(void) { return 7; }'
    program = build_program(home, "gcc", "fine.c", text, "-fsanitize=address")
    assert mpiexec.run(1, program).wait() == 7


def test_what_a_rank_starts_gets_only_the_users_own_preloads(mpiexec):
    job = mpiexec.run(1, "printenv", "LD_PRELOAD", options=["-genv", "LD_PRELOAD", "libm.so.6"])
    assert job.wait() == 0
    assert job.out == "libm.so.6\n"


def test_it_can_be_turned_off(mpiexec, crash):
    job = mpiexec.run(2, crash, "fault", options=["--no-crash-stacks"])
    assert job.wait() == 128 + signal.SIGSEGV
    assert job.err.splitlines() == job.messages()


# Python

SCRIPT = """import ctypes, os, sys, threading, time
def crash():
    ctypes.string_at(8)
def wait():
    print("ready", flush=True)
    while not os.path.exists("go"): time.sleep(0.05)
def in_thread():
    threading.Thread(target=crash).start()
globals()[sys.argv[1]]()
"""


@pytest.fixture(params=["debian", "conda"])
def python(request, home):
    interpreter = "/usr/bin/python3" if request.param == "debian" else peer("mpich5") / "bin/python"
    return [interpreter, write_program(home / "app.py", SCRIPT)]


def test_python_lines_of_a_crash(mpiexec, python):
    job = mpiexec.run(1, *python, "crash")
    assert job.wait() == 128 + signal.SIGSEGV
    assert frames(job.err)[-2:] == ["crash at app.py:3", "<module> at app.py:9"]


def test_python_lines_are_those_of_the_thread_that_crashed(mpiexec, python):
    job = mpiexec.run(1, *python, "in_thread")
    assert job.wait() == 128 + signal.SIGSEGV
    assert "crash at app.py:3" in frames(job.err)
    assert "<module>" not in job.err


def test_python_lines_of_a_running_job(mpiexec, python):
    job = mpiexec.run(1, *python, "wait")
    assert job.until(lambda: "ready" in job.out)
    assert job.until(lambda: stacks(inspect(mpiexec, job))[0].startswith(
        "rank 0: app.py:9 <module> > app.py:6 wait > "))
    assert job.release().wait() == 0
    assert job.err == ""
